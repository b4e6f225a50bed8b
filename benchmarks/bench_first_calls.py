"""Each tool's first call after an install, its first call in a later process, and a repeated call.

The differences are numba's compilation, and the imports.
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from measure import seconds, section

import napari_subspot as ss


def calls(path):
    """In an order in which each has what it needs. Names are looked up late, so that imports are timed too."""
    found = {}

    def keeping(name, call):
        return lambda: found.update({name: call()})

    yield "read", keeping("adata", lambda: ss.read(path, raw=True))
    adata = found["adata"]
    adata.obs["half"] = (adata.obs["array_row"] % 2).astype(str)
    genes = adata.var_names[:20]
    yield "pp.quality", lambda: ss.pp.quality(adata)
    yield "pp.reduce", lambda: ss.pp.reduce(adata)
    yield "tl.cluster", lambda: ss.tl.cluster(adata, 7)
    yield "tl.enhance", keeping("subspots", lambda: ss.tl.enhance(adata))
    yield "tl.enhance_genes, 20 genes", lambda: ss.tl.enhance_genes(found["subspots"], adata, genes)
    yield "tl.markers", lambda: ss.tl.markers(adata)
    yield "tl.borders", lambda: ss.tl.borders(adata)
    yield "pl.spatial, saved", lambda: ss.pl.spatial(found["subspots"]).savefig(path.with_suffix(".png"))
    yield "tl.choose_q", lambda: ss.tl.choose_q(adata)
    if not adata.obs["in_tissue"].all():
        yield "pp.denoise, bleed", lambda: ss.pp.denoise(adata)
    yield "pp.denoise, CellSweep", lambda: ss.pp.denoise(adata, "cellsweep")
    yield "tl.nmf", lambda: ss.tl.nmf(adata, 7)
    yield "tl.programs, k = 7", lambda: ss.tl.programs(adata, 7)
    yield "tl.diffusion_map", lambda: ss.tl.diffusion_map(adata)
    yield "tl.pseudotime", lambda: ss.tl.pseudotime(adata, "1")
    yield "tl.joint_embedding", lambda: ss.tl.joint_embedding(adata, "half")
    yield "write", lambda: ss.write(adata, path.with_name("saved.h5ad"))


def in_a_new_process(path, repeat):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(path.with_name("cache"))}
    command = [sys.executable, __file__, path, str(repeat)]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


if len(sys.argv) > 1:
    warnings.simplefilter("ignore")
    repeats = range(int(sys.argv[2]))
    print(json.dumps({name: [seconds(call, 1) for _ in repeats] for name, call in calls(Path(sys.argv[1]))}))
else:
    with tempfile.TemporaryDirectory() as folder:
        ss.write(section(raw=True), path := Path(folder) / "section.h5ad")
        cold, warm = in_a_new_process(path, 1), in_a_new_process(path, 2)
    print(f"  {'seconds':<30}{'new install':>12}{'new process':>12}{'again':>12}")
    for name in cold:
        print(f"  {name:<30}" + "".join(f"{took:>12.2f}" for took in cold[name] + warm[name]))

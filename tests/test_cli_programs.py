import numpy as np
import pandas as pd
from made_up import grid
from planted import markers_of, mixtures
from typer.testing import CliRunner

import napari_subspot as ss
from napari_subspot.cli import app


def programs(*arguments):
    return CliRunner().invoke(app, ["programs", *map(str, arguments)])


def test_a_section_and_cells_without_positions_are_grouped_and_scored(tmp_path):
    section, cells = mixtures(n_cells=256), mixtures(seed=1)
    section.obsm["spatial"] = grid()[1]
    paths, out = [tmp_path / "section.h5ad", tmp_path / "cells.h5ad"], tmp_path / "out"
    ss.write(section, paths[0])
    ss.write(cells, paths[1])
    (tmp_path / "sets.gmt").write_text("".join("\t".join([f"=T{c}", "", *markers_of(c)]) + "\n" for c in range(3)))
    result = programs(
        *paths, "--jobs", 1, "--out", out, "--max-k", 4, "--n-replicates", 6, "--signatures", tmp_path / "sets.gmt"
    )
    assert result.exit_code == 0, result.output

    ss.tl.programs(cells, max_k=4, n_replicates=6)
    usages = pd.read_csv(out / "cells.programs.usages.csv", index_col="Barcode")
    np.testing.assert_allclose(usages, cells.obsm["X_programs"], atol=1e-5)
    subtypes = pd.read_csv(out / "cells.programs.subtypes.csv")
    expected = ss.tl.score_programs(cells, ss.read_signatures(tmp_path / "sets.gmt"))
    np.testing.assert_allclose(subtypes["score"], expected["score"], rtol=1e-4)
    members = pd.read_csv(out / "program_groups.members.csv")
    assert sorted(members.groupby("group")["subtype"].agg(list)) == [[f"'=T{c}"] * 2 for c in range(3)]
    assert [path.name for path in out.glob("*usages.png")] == ["section.programs.usages.png"]
    assert len(list(out.glob("program_groups.*.png"))) == 2

    fitted = (out / "cells.programs.h5ad").stat().st_mtime_ns
    again = programs(*paths, "--jobs", 1, "--out", out, "--max-k", 4, "--n-replicates", 6, "--n-groups", 2)
    assert again.output.count("up to date") == 2
    assert (out / "cells.programs.h5ad").stat().st_mtime_ns == fitted
    assert pd.read_csv(out / "program_groups.members.csv")["group"].nunique() == 2
    assert "cells: 2 programs" in programs(paths[1], "--out", out, "-k", 2, "--n-replicates", 6).output


def test_mistakes_are_one_line_and_write_nothing(tmp_path):
    ss.write(mixtures(n_cells=20), path := tmp_path / "few.h5ad")
    for arguments, message in (
        (["-k", 30], "few: k is 30, but there are only 20 spots"),
        ([tmp_path / "absent.h5ad"], "does not exist"),
        (["--signatures", tmp_path / "absent.gmt"], "does not exist"),
        (["--n-groups", 2], "several samples"),
    ):
        result = programs(path, *arguments, "--out", tmp_path / "out")
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
        assert message in result.stderr
    assert not (tmp_path / "out").exists()

"""The manual's examples run, its links lead somewhere, and its reference lists what exists.

Each example starts afresh, in a folder and with variables that hold simulated data under the names that it uses.
"""

import re
import runpy
import shlex
import shutil
from contextlib import chdir
from copy import deepcopy
from pathlib import Path

import pandas as pd
import pytest
import tifffile
import typer
from made_up import grid
from typer.testing import CliRunner

import napari_subspot as ss
from napari_subspot import plugin
from napari_subspot.cli import app
from napari_subspot.pipeline import batch, tasks

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def examples(language):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(blocks(page, language), 1)
    ]


def simulated(seed):
    adata = ss.datasets.simulate(24, 24, n_genes=120, rng=seed)
    adata.var_names = [{"Core1": "MOBP", "Inner1": "PCP4"}.get(name, name) for name in adata.var_names]
    adata.obs["label"] = adata.obs["cell_type"] = adata.obs["true_domain"].cat.rename_categories({"Core": "WM"})
    adata.obs["condition"] = pd.Categorical(["control", "treated"] * (adata.n_obs // 2))
    return adata


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    slide = simulated(0)
    write_folder = runpy.run_path(str(ROOT / "sample_data" / "make_sample.py"))["write_folder"]
    with chdir(folder := tmp_path_factory.mktemp("manual")):
        for path in ("path/to/outs", "slide1/outs", "slide2/outs"):
            write_folder(slide, Path(path))
        bins = slide.copy()
        bins.obs[["array_row", "array_col"]], bins.obsm["spatial"] = grid(24, hexagonal=False)
        write_folder(bins, Path("outs/binned_outputs/square_008um"))
        for name in ("section.h5ad", "cells.h5ad"):
            ss.write(slide, name)
        tifffile.imwrite("scan.ome.tif", next(iter(slide.uns["spatial"].values()))["images"]["hires"])
        Path("samples.csv").write_text(blocks(ROOT / "docs" / "cohorts.md", "csv")[0], "utf-8")
        Path("subtypes.gmt").write_text("Rim\t\tRim1\tRim2\tRim3\nBand\t\tBand1\tBand2\tBand3\n", "utf-8")
    return folder


@pytest.fixture(scope="module")
def variables():
    adata, other = (slide[slide.obs["in_tissue"] == 1].copy() for slide in map(simulated, (0, 1)))
    adata.layers["counts"] = adata.X.copy()
    adata.obsm["cell_types"] = pd.get_dummies(adata.obs["label"], dtype=float)
    ss.tl.cluster(adata, 7)
    first, second = (list(adata.obs_names[adata.obs["label"] == label]) for label in ("WM", "Outer"))
    selections = {"first": first, "second": second, "barcodes": first, "stroke": first[:5], "other_stroke": second[:5]}
    samples = {"a1": adata.copy(), "b1": other.copy()}
    for sample in samples.values():
        ss.tl.programs(sample, 4, n_replicates=6)
    return {"adata": adata, "subspots": ss.tl.enhance(adata), "reference": other, "new": other, **selections, **samples}


@pytest.fixture
def in_folder(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "study"))


@pytest.mark.usefixtures("in_folder")
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("example", examples("python"))
def test_the_python_example_runs(example, variables):
    names = {"ss": ss, **deepcopy(variables)}
    if 'layer="denoised"' in example and "ss.pp.denoise" not in example:
        names["adata"] = simulated(0)
        ss.pp.denoise(names["adata"])
        ss.tl.cluster(names["adata"], 7)
    exec(example, names)
    for saved in re.findall(r'savefig\("(.*?)"', example):
        assert Path(saved).stat().st_size


@pytest.mark.usefixtures("in_folder")
@pytest.mark.parametrize("example", examples("sh"))
def test_the_commands_run(example, monkeypatch):
    # Windows and clusters have tests of their own. Here the viewer only reads its files, and all work is done in turn.
    monkeypatch.setattr(plugin, "launch", lambda paths, **options: [ss.read(path, **options) for path in paths])
    monkeypatch.setattr(batch, "outcomes", lambda jobs, *_: tasks.outcomes(jobs, processes=1))
    for line in filter(None, (shlex.split(line, comments=True) for line in example.splitlines())):
        match line:
            case ["subspot", *words]:
                expanded = [str(path) for word in words for path in (Path().glob(word) if "*" in word else [word])]
                result = CliRunner().invoke(app, expanded)
                assert result.exit_code == 0, result.output
            case ["make", target, *_]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")
            case ["python", script, *_] if script.endswith(".py"):
                assert (ROOT / script).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_functions_and_options_exist(page):
    text = page.read_text("utf-8")
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []
    for namespace, name in re.findall(r"\bss\.(pp|tl|pl|export|datasets)\.(\w+)", text):
        assert hasattr(getattr(ss, namespace), name)
    for command, words in re.findall(r"(?<!-)\bsubspot (\w+) ([^`#\n]*)", text):
        if flags := set(re.findall(r"(?<!\S)--?[a-z][\w-]*", words)) - {"--help"}:
            assert flags <= {
                flag for option in COMMANDS[command].params for flag in option.opts + option.secondary_opts
            }


def test_the_reference_is_complete():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    names = [name for namespace in (ss, ss.pp, ss.tl, ss.pl, ss.export, ss.datasets) for name in namespace.__all__]
    assert [name for name in names if not re.search(rf"\b{name}\b", text)] == []
    for name, command in COMMANDS.items():
        (row,) = re.findall(rf"^\| `subspot {name}\b.*", text, re.MULTILINE)
        flags = [(option.secondary_opts or option.opts)[0] for option in command.params if option.opts[0][0] == "-"]
        assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", row)] == []

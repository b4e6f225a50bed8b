import os
import subprocess
import sys
import time
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from made_up import ari, striped
from planted import mixtures
from typer.testing import CliRunner

import napari_subspot as ss
from napari_subspot.cli import app
from napari_subspot.io.sheets import read_sheet
from napari_subspot.pipeline.tasks import outcomes

QUICK = ["--no-enhance", "--jobs", 1]


def subspot(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def saved(path, **options):
    ss.write(striped(12, **options), path)
    return path


def statuses(out):
    return pd.read_csv(out / "cohort.summary.csv", index_col="section")["status"].to_dict()


def test_a_sheet_a_bad_section_and_reruns(tmp_path):
    first, _ = saved(tmp_path / "a.h5ad"), saved(tmp_path / "b.h5ad", seed=1)
    (tmp_path / "bad.h5ad").write_text("not HDF5")
    sheet, out = tmp_path / "sheet.csv", tmp_path / "out"
    sheet.write_text("Study 1\n\nPath;Name;Q;Group\na.h5ad;x/y;2;=A1\nbad.h5ad;;;\nb.h5ad;;;treated\n", "utf-16")
    command = ["run", "--sheet", sheet, "-q", 3, "--out", out, *QUICK]
    result = subspot(*command)
    assert result.exit_code == 1
    assert "Error: bad:" in result.stderr
    summary = pd.read_csv(out / "cohort.summary.csv", index_col="section")
    assert summary["status"].to_dict() == {"x_y": "done", "bad": "failed", "b": "done"}
    assert summary.loc[["x_y", "b"], ["spots", "q", "Group"]].to_numpy().tolist() == [
        [144, 2, "'=A1"],
        [144, 3, "treated"],
    ]
    assert (out / "cohort.contact_sheet.png").read_bytes().startswith(b"\x89PNG")

    written = (out / "b.h5ad").stat().st_mtime_ns
    saved(first, seed=2)
    subspot(*command)
    assert statuses(out) == {"x_y": "done", "bad": "failed", "b": "up to date"}
    assert (out / "b.h5ad").stat().st_mtime_ns == written
    assert pd.read_csv(out / "cohort.summary.csv", index_col="section").loc["b", "spots"] == 144


def test_new_settings_a_lost_result_or_new_positions_are_run_again(folder):
    def is_skipped(*more):
        result = subspot(
            "run", folder / "filtered_feature_bc_matrix.h5", "--out", folder, "--n-sweeps", 4, *QUICK, *more
        )
        assert result.exit_code == 0, result.output
        return "up to date" in result.output

    assert [is_skipped(), is_skipped(), is_skipped("-q", 2)] == [False, True, False]
    next(folder.glob("*.markers.csv")).unlink()
    assert not is_skipped("-q", 2)
    os.utime(folder / "spatial" / "tissue_positions.csv", (0, 0))
    assert not is_skipped("-q", 2)


def test_a_name_stays_with_its_section_in_later_runs(tmp_path):
    paths, out = [saved(tmp_path / place / "a.h5ad", n_genes=n) for place, n in (("x", 30), ("y", 40))], tmp_path / "o"
    for given in ([paths[0]], [paths[1]], paths[::-1]):
        assert subspot("run", *given, "-q", 2, "--out", out, *QUICK).exit_code == 0
    assert statuses(out) == {"a-2": "up to date", "a": "up to date"}
    assert [ss.read(out / name).n_vars for name in ("a.h5ad", "a-2.h5ad")] == [30, 40]


def test_no_result_replaces_another_section_s_input(tmp_path):
    paths = [saved(tmp_path / "x" / "a.h5ad"), saved(tmp_path / "a.h5ad")]
    assert subspot("run", *paths, "-q", 2, "--out", tmp_path, *QUICK).exit_code == 1
    assert "spatial_cluster" not in ss.read(paths[1]).obs


def test_together_gives_the_joint_clustering_and_its_shares(tmp_path):
    paths = [saved(tmp_path / "a.h5ad"), saved(tmp_path / "b.h5ad")]
    result = subspot("run", *paths, "--together", "-q", 3, "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    joined = ss.read(paths)
    ss.tl.cluster(joined, 3)
    assert ari(ss.read(tmp_path / "out" / "together.h5ad").obs["spatial_cluster"], joined.obs["spatial_cluster"]) == 1
    shares = pd.read_csv(tmp_path / "out" / "together.shares.csv", index_col="section")
    assert list(shares.index) == ["a", "b"]
    np.testing.assert_allclose(shares, ss.tl.shares(joined), atol=1e-5)


def test_bin_size_chooses_the_bins_and_the_report_s_script_names_them(folder, tmp_path):
    (bins := tmp_path / "slide" / "binned_outputs").mkdir(parents=True)
    folder.rename(bins / "square_008um")
    arguments = ["run", tmp_path / "slide", "--out", tmp_path / "out", "--n-sweeps", 4, *QUICK, "--bin-size"]
    assert "no bins of 16" in subspot(*arguments, 16).stderr
    assert subspot(*arguments, 8).exit_code == 0
    assert "bin_size=8" in (tmp_path / "out" / "slide_8um.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,q\na,3\n", "headed path"),
        ("path\n", "a row for each"),
        ("path,q\na,1\n", "line 2: q must be"),
        ("path,q\na,3\nb,many\n", "line 3: q should be a number"),
        ("path,q\na,3\n,4\n", "line 3: there is no path"),
        ("path,q,Q\na,3,4\n", "two columns"),
    ],
)
def test_a_bad_sheet_is_refused(tmp_path, text, message):
    (sheet := tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_sheet(sheet)


@dataclass
class Call:
    whole: object


class Fatal:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_local_process_that_dies_costs_only_its_own_job():
    found = dict(outcomes({"fatal": Call(Fatal()), "fine": Call(os.getpid)}, processes=2))
    assert "died" in found["fatal"].error
    assert found["fine"].value not in (None, os.getpid())


def test_warnings_and_unforeseen_errors_stay_with_their_job():
    found = dict(outcomes({"a": Call(lambda: warnings.warn("odd", stacklevel=1)), "b": Call(lambda: 1 / 0)}, None, 1))
    assert (found["a"].notes, found["a"].error) == (("odd",), None)
    assert (found["b"].notes, found["b"].error) == ((), "ZeroDivisionError: division by zero")


def test_a_scheduler_without_the_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = subspot("run", saved(tmp_path / "a.h5ad"), "--out", tmp_path / "out", "--scheduler", "unused")
    assert result.exit_code == 1
    assert "napari-subspot[cluster]" in result.stderr


@pytest.fixture
def cluster(tmp_path):
    """A client of a scheduler on loopback, and its two workers' processes by name."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, "--nthreads", "1"]
        command += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        command += ["--local-directory", str(tmp_path)]
        workers = {name: subprocess.Popen([*command, "--name", name], stderr=subprocess.DEVNULL) for name in "ab"}
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_local_result_though_a_worker_is_killed(cluster, tmp_path):
    client, workers = cluster
    paths = [saved(tmp_path / f"s{seed}.h5ad", seed=seed) for seed in range(2)]
    command = ["run", *paths, tmp_path / "absent", "-q", "auto", "--no-enhance", "--out"]
    remote = [*command, tmp_path / "remote", "--scheduler", client.scheduler.address]
    script = "from napari_subspot.cli import app; app()"
    with subprocess.Popen([sys.executable, "-c", script, *map(str, remote)], stderr=subprocess.PIPE, text=True) as run:
        # The victim holds results that others need, and has more to do.
        while not (busy := [at for at, held in client.has_what().items() if len(held) > 1 and client.processing()[at]]):
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.02)
        workers[client.scheduler_info()["workers"][busy[0]]["name"]].kill()
        assert not (tmp_path / "remote" / "cohort.summary.csv").exists()
        errors = run.communicate(timeout=300)[1]
    assert run.returncode == 1
    assert len(client.nthreads()) == 1
    assert statuses(tmp_path / "remote") == {"s0": "done", "s1": "done", "absent": "failed"}, errors

    subspot(*command, tmp_path / "local", "--jobs", 1)
    ss.write(mixtures(), cells := tmp_path / "cells.h5ad")
    command = ["programs", cells, "--max-k", 4, "--n-replicates", 6, "--out"]
    assert subspot(*command, tmp_path / "local").exit_code == 0
    assert subspot(*command, tmp_path / "remote", "--scheduler", client.scheduler.address).exit_code == 0
    tables = list((tmp_path / "local").glob("*.csv"))
    assert {"s1.q.csv", "s1.clusters.csv", "cells.programs.usages.csv"} <= {table.name for table in tables}
    for table in tables:
        assert (tmp_path / "remote" / table.name).read_bytes() == table.read_bytes(), table.name

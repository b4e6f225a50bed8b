import threading

import pytest

from napari_subspot.core.threads import kept_threads, n_threads, parallel_map


@pytest.fixture(autouse=True)
def four_threads(monkeypatch):
    monkeypatch.setenv("SUBSPOT_THREADS", "4")


def test_pieces_run_side_by_side_and_come_back_in_order():
    together = threading.Barrier(4, timeout=20)

    def work(piece):
        together.wait()
        return piece, n_threads()

    assert parallel_map(work, range(8)) == [(piece, 1) for piece in range(8)]
    assert n_threads() == 4


@pytest.mark.parametrize("failing", range(4))
def test_a_failure_on_any_thread_is_raised_and_leaves_none(failing):
    together = threading.Barrier(4, timeout=20)

    def work(piece):
        together.wait()
        return 1 / (piece - failing)

    with kept_threads(), pytest.raises(ZeroDivisionError):
        parallel_map(work, range(4))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("subspot")]

"""What the benchmarks share: data, clocks and the table that they print."""

import ctypes
import math
import os
import platform
import sys
import time
from pathlib import Path

import psutil

import napari_subspot as ss


def section(raw=False):
    """The section that SUBSPOT_SECTION names, or else a simulated slide of Visium's size."""
    if path := os.environ.get("SUBSPOT_SECTION"):
        return ss.read(path, raw=raw)
    adata = ss.datasets.simulate(78, 64, n_genes=10_000, depth=4000)
    return adata if raw else adata[adata.obs["in_tissue"] == 1].copy()


def seconds(call, repeat=3):
    """The best wall time, which leaves out a first call's compilation."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def forget_peak():
    """Start `peak_gib` afresh, where the system allows it."""
    if sys.platform == "linux":
        Path("/proc/self/clear_refs").write_text("5")


def peak_gib():
    """The most memory that this process has held."""
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**20
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 2**30
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**30


def allocated_gib():
    """What is in use, without the free space that glibc's malloc keeps for later. NaN on other systems."""
    if platform.libc_ver()[0] != "glibc":
        return math.nan
    counts = ctypes.CDLL(None).mallinfo2
    counts.restype = type("Counts", (ctypes.Structure,), {"_fields_": [("all", ctypes.c_size_t * 10)]})
    found = counts().all
    mapped, on_heaps = found[4], found[7]
    return (mapped + on_heaps) / 2**30


def report(what, value, unit=""):
    print(f"  {what:<72}{value:>10.3g} {unit}", flush=True)

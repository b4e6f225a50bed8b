"""Run the benchmarks named, or all of them, each in its own process: `python benchmarks/run.py clusters`."""

import subprocess
import sys
from pathlib import Path

folder = Path(__file__).parent
names = sys.argv[1:] or sorted(path.stem.removeprefix("bench_") for path in folder.glob("bench_*.py"))
for name in names:
    print(name, flush=True)
    subprocess.run([sys.executable, folder / f"bench_{name}.py"], check=True)

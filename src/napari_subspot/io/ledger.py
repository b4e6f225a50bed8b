"""What an output folder already holds: which input each name belongs to, and whether its results are up to date."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .names import file_name, numbered
from .samples import find_samples, listing
from .writing import write_bytes

COHORT = "cohort"
GROUPS = "program_groups"
"""How the names of the files about all sections begin."""

_FOLDER = ".subspot"


@dataclass(frozen=True)
class Receipt:
    sources: list[str]
    fingerprint: str = ""
    """Of the input files, the settings and our version. Empty while the results are being replaced."""
    files: list[str] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)


class Ledger:
    def __init__(self, out: Path, command: str = "") -> None:
        """Each `command` other than `subspot run` keeps its receipts in a folder of its own."""
        self._out = out.resolve()
        self._folder = self._out / _FOLDER / command
        every: dict[Path, Receipt] = {}
        for path in sorted((self._out / _FOLDER).rglob("*.json")):
            # A damaged receipt only costs a rerun.
            with suppress(ValueError, TypeError):
                every[path] = Receipt(**json.loads(path.read_bytes()))
        self._receipts = {path.stem: receipt for path, receipt in every.items() if path.parent == self._folder}
        self._results = {self._out / file for receipt in every.values() for file in receipt.files}
        self._owners = {name.casefold(): receipt.sources for name, receipt in self._receipts.items()}
        self._given: set[str] = set()

    def name_for(self, stem: str, paths: Sequence[Path]) -> str:
        """`stem`, with a number if another input has that name in this run or had it in an earlier one."""
        sources = _sources(paths)
        # A section called a.subspots would take the file of a's subspots.
        stem = file_name(stem).replace(".subspots", "_subspots").lstrip(".") or "section"
        name = next(
            name
            for name in numbered(stem)
            if name.casefold() not in self._given and self._owners.get(name.casefold(), sources) == sources
        )
        self._given.add(name.casefold())
        return name

    def fingerprint(self, paths: Sequence[Path], settings: object, other_files: Sequence[Path] = ()) -> str:
        """Sizes and times stand for the files' contents, which are too large to read just to skip them."""
        files = {file.resolve() for path in paths for file in _files_of(path.resolve())} - self._results
        files = {file for file in files if not self._is_ours(file)} | {p.resolve() for p in (*paths, *other_files)}
        states = [(str(file), (state := file.stat()).st_size, state.st_mtime_ns) for file in files if file.is_file()]
        return hashlib.sha256(repr((version("napari-subspot"), settings, sorted(states))).encode()).hexdigest()

    def finished(self, name: str, fingerprint: str) -> Receipt | None:
        receipt = self._receipts.get(name)
        is_current = receipt and receipt.fingerprint == fingerprint
        return receipt if receipt and is_current and all((self._out / f).exists() for f in receipt.files) else None

    def withdraw(self, name: str) -> None:
        """Before results are replaced, so that a run that is cut short leaves no mixture that passes for finished."""
        if name in self._receipts:
            self._write(name, replace(self._receipts[name], fingerprint=""))

    def enter(
        self, name: str, paths: Sequence[Path], fingerprint: str, files: list[str], summary: dict[str, Any]
    ) -> None:
        self._write(name, Receipt(_sources(paths), fingerprint, files, summary))

    def _write(self, name: str, receipt: Receipt) -> None:
        write_bytes(json.dumps(asdict(receipt), indent=1).encode(), self._folder / f"{name}.json")

    def _is_ours(self, file: Path) -> bool:
        is_overview = file.parent == self._out and file.name.startswith((f"{COHORT}.", f"{GROUPS}."))
        return is_overview or file.is_relative_to(self._out / _FOLDER)


def _sources(paths: Iterable[Path]) -> list[str]:
    return [str(path.resolve()) for path in paths]


def _files_of(path: Path) -> Iterator[Path]:
    """All that reading `path` may open: what is in it and, for a matrix or a table, what lies beside it."""
    if path.suffix.lower() == ".h5ad" or not path.exists():
        return
    yield from path.rglob("[!.]*")
    samples = find_samples(path)
    folders = {matrix.path.parent for sample in samples for matrix in sample.matrices}
    for folder in folders | {sample.folder for sample in samples} | ({path.parent} if path.is_file() else set()):
        yield from listing(folder)
        yield from folder.glob("*[sS]patial/[!.]*")

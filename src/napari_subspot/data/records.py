"""What `uns[key]` says of a result: its settings, and which runs of earlier steps it was made from."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from anndata import AnnData

from . import keys

FORMAT = 1
"""Of everything that the tools store. Raising it needs a migration in `io`."""

_MARK = "subspot_format"


def get(adata: AnnData, key: str) -> Mapping[str, Any] | None:
    """The record under `key`, if one of our tools wrote it."""
    record = adata.uns.get(key)
    return record if isinstance(record, Mapping) and _MARK in record else None


def formats(adata: AnnData) -> list[int]:
    return [int(record[_MARK]) for key in adata.uns if (record := get(adata, key))]


def runs_of(adata: AnnData, steps: Iterable[str | None]) -> dict[str, str]:
    """The current run of each step; empty for a step that has not been run."""
    return {key: (get(adata, key) or {}).get("run", "") for key in steps if key is not None}


def fingerprint(*arrays: np.ndarray) -> str:
    """Names a run by its result, so that repeating a step exactly makes nothing stale."""
    digest = hashlib.sha1(usedforsecurity=False)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def store(
    adata: AnnData,
    key: str,
    tool: str,
    params: Mapping[str, Any],
    run: str,
    inputs: Mapping[str, str],
    **more: Any,
) -> None:
    adata.uns[key] = {
        _MARK: FORMAT,
        "tool": tool,
        "params": dict(params),
        "run": run,
        "inputs": dict(inputs),
        "n_obs": adata.n_obs,
        **more,
    }


def changed_input(adata: AnnData, inputs: Mapping[str, str]) -> str | None:
    """The first of these steps, or of the steps before them, that has since given another result."""
    for key, run in inputs.items():
        if (record := get(adata, key)) and (record["run"] != run or changed_input(adata, record["inputs"])):
            return key
    return None


def is_stale(adata: AnnData, key: str) -> bool:
    record = get(adata, key)
    # More spots than were fitted means that separate results were joined, which are not comparable.
    return bool(record and (changed_input(adata, record["inputs"]) or adata.n_obs > record["n_obs"]))


def require_fresh(adata: AnnData, key: str) -> None:
    if (record := get(adata, key)) and is_stale(adata, key):
        cause = changed_input(adata, record["inputs"])
        reason = f"{cause!r} has changed" if cause else "spots were added"
        raise ValueError(f"{key!r} is stale: {reason} since it was made. Run ss.{record['tool']} again first.")


def is_foreign(adata: AnnData, key: str, *slots: Any) -> bool:
    """Whether the user has something of their own under `key`, in `uns` or in one of `slots`."""
    return get(adata, key) is None and any(key in slot for slot in (adata.uns, *slots))


def claim(adata: AnnData, key: str, *slots: Any) -> None:
    """Refuse to write over what our tools did not make."""
    if not isinstance(key, str) or not key or "/" in key:
        raise ValueError(f"key_added must be a name without '/', not {key!r}.")
    if is_foreign(adata, key, *slots):
        raise ValueError(
            f"The data already has a {key!r} with no record of our making it, and it is not overwritten. "
            "Pass another key_added, or rename or delete it."
        )


def claim_with(adata: AnnData, key: str, slot: Any, companion: str, its_slot: Any) -> None:
    """Refuse to write a result, or the entry that goes with it, over the user's own."""
    claim(adata, key, slot)
    if get(adata, key) is None:
        claim(adata, companion, its_slot)


def owner_of(adata: AnnData, column: str | None) -> str | None:
    """The key of the record behind a column of `obs`."""
    for key in adata.uns:
        if record := get(adata, key):
            columns = {"pp.denoise": [record.get("fraction_key")], "pp.quality": keys.QUALITY_COLUMNS}.get(
                record["tool"], [key]
            )
            if column in columns:
                return key
    stem = (column or "").rpartition("_")[0]
    return next((key for key in (stem, f"X_{stem}") if get(adata, key)), None)

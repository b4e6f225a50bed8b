"""A script that makes the stored results again, written from their records."""

import inspect
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from os import PathLike, fspath
from typing import Any

import numpy as np
from anndata import AnnData

from .. import pl, pp, tl
from ..data import annotation, keys, records
from ..data.annotation import Clusters, Edits
from ..data.images import ATTACHED, Alignment, alignment_of
from ..data.sections import sections_of
from ..data.subspots import enhancement_record, parents_in
from ..pl.views import View

_TOOLS = {"pp": pp, "tl": tl}


def script(
    adata: AnnData,
    source: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    subspots: AnnData | None = None,
    views: Sequence[View] = (),
    reader_options: Mapping[str, Any] | None = None,
    **figure: Any,
) -> str:
    """Python that reads `source` and gives the same labels, edits and figure.

    `views` and `figure` are the `color` and other arguments of `ss.pl.spatial`. Users' text enters only as
    string literals.
    """
    if records.get(adata, keys.CLUSTER) is None:
        raise ValueError("There are no clusters to write a script for.")
    records.require_fresh(adata, keys.CLUSTER)
    views = list(views) or [View(annotation.labels_key(adata))]
    if subspots is not None:
        parents_in(subspots, adata)
    elif any(view.subspots for view in views):
        raise ValueError("A view shows subspots, but none were given.")
    writer = _Writer(adata)
    writer.images()
    writer.step(keys.EXCLUDED)
    writer.step(keys.CLUSTER)
    writer.edits()
    for view in views:
        for key in (view.layer, view.table, records.owner_of(adata, view.column)):
            writer.step(key)
    if subspots is not None:
        writer.lines.append(
            "subspots = "
            + _call("ss.tl.enhance", "adata", **_unusual(tl.enhance, enhancement_record(subspots)["params"]))
        )
        figure["subspots"] = _Code("subspots")

    paths = fspath(source) if isinstance(source, str | PathLike) else [fspath(path) for path in source]
    panels = _Code("[" + ", ".join(f"ss.pl.{view!r}" for view in views) + "]")
    dpi = figure.pop("dpi", 300)
    return "\n".join(
        [
            '"""Repeats an analysis made with napari-subspot."""',
            "",
            *["import pandas as pd"] * any("pd.Categorical" in line for line in writer.lines),
            "import napari_subspot as ss",
            "",
            *writer.lists,
            "adata = " + _call("ss.read", _literal(paths), raw=True, **(reader_options or {})),
            *writer.lines,
            "",
            'ss.write_labels(adata, "labels.csv")',
            "figure = " + _call("ss.pl.spatial", "adata", panels, **_unusual(pl.spatial, figure)),
            f'figure.savefig("figure.png", dpi={int(dpi)})',
            "",
        ]
    )


class _Code(str):
    """Goes into the script as it is."""


class _Writer:
    def __init__(self, adata: AnnData) -> None:
        self._adata, self._done = adata, {keys.DOMAIN, annotation.PINNED}
        self.lists: list[str] = []
        # The source may be a saved analysis, with edits of its own.
        self.lines = ["ss.tl.annotate(adata, clear=True)"] if annotation.is_annotated(adata) else []

    def step(self, key: str | None) -> None:
        """The call that made `key`, after those that it needed."""
        adata = self._adata
        if key is None or key in self._done or (record := records.get(adata, key)) is None:
            return
        self._done.add(key)
        records.require_fresh(adata, key)
        if adata.n_obs < record["n_obs"] and record["tool"] not in ("pp.exclude", "pp.quality", "read_labels"):
            self.lines.append(f"# {key!r} was fitted to more spots than the file has, so it is used as stored.")
            return
        params = dict(record["params"])
        for earlier in (*record["inputs"], params.get("init"), params.get("labels_key")):
            self.step(earlier)
        if record["tool"] == "read_labels":
            self.lines.append(_call("ss.read_labels", "adata", _literal(params["path"])))
            return
        if key == keys.EXCLUDED and (by_hand := adata.obs[keys.EXCLUDED_BY_HAND].to_numpy(bool)).any():
            params["spots"] = self._spots("EXCLUDED", by_hand)
        if record["tool"] == "pp.denoise" and record["model"] == "cellsweep":
            # They may come from a clustering that has since been replaced.
            params["labels_key"] = self._column(f"{key}_start", "cellsweep_type")
        if params.get("pins") == annotation.PINNED:
            self.lines.append(_call("ss.tl.annotate", "adata", pinned=self._marks("PINNED", Edits.of(adata).pinned)))
        namespace, name = record["tool"].split(".")
        tool = getattr(_TOOLS[namespace], name)
        required = [name for name, given in inspect.signature(tool).parameters.items() if given.default is given.empty]
        if not set(required[1:]) <= set(params):
            # Labels that were painted, or that came from other data.
            self._column(key, key)
            return
        self.lines.append(_call(f"ss.{record['tool']}", "adata", **_unusual(tool, params | {"key_added": key})))
        if key == keys.CLUSTER:
            self.lines.append(f"adata.uns[{keys.colours(key)!r}] = {_literal(Clusters.of(adata).colours)}")

    def edits(self) -> None:
        if not annotation.is_annotated(self._adata):
            return
        edits, clusters = Edits.of(self._adata), Clusters.of(self._adata)
        domains = edits.domains(clusters)
        given = {
            "names": {own: domains.names[place] for own, place in zip(clusters.names, domains.of_cluster, strict=True)},
            "painted": self._marks("PAINTED", edits.painted),
            "pinned": self._marks("PINNED", edits.pinned),
            "colors": dict(zip(domains.names, domains.colours, strict=True)),
            "hidden": sorted(edits.hidden & set(domains.names)),
        }
        self.lines.append(_call("ss.tl.annotate", "adata", **{name: value for name, value in given.items() if value}))

    def _marks(self, stem: str, marks: Any) -> dict[str, _Code]:
        used = marks.remove_unused_categories()
        return {
            name: self._spots(f"{stem}_{code + 1}", used.codes == code) for code, name in enumerate(used.categories)
        }

    def _spots(self, variable: str, mask: np.ndarray) -> _Code:
        if variable not in self._done:
            self._done.add(variable)
            self.lists += [f"{variable} = [", *_wrapped(list(map(_literal, self._adata.obs_names[mask]))), "]", ""]
        return _Code(variable)

    def _column(self, key: str, new_key: str) -> str:
        """Write out labels that no call could make again."""
        labels, variable = Clusters.of(self._adata, key), f"CODES_{len(self.lists)}"
        self.lists += [f"{variable} = [", *_wrapped(list(map(str, labels.codes))), "]", ""]
        self.lines.append(f"adata.obs[{new_key!r}] = pd.Categorical.from_codes({variable}, {_literal(labels.names)})")
        self.lines.append(f"adata.uns[{keys.colours(new_key)!r}] = {_literal(labels.colours)}")
        return new_key

    def images(self) -> None:
        sections = sections_of(self._adata)
        for section in sections:
            which = {"library_id": section.name} if len(sections) > 1 else {}
            # Reading a store attaches its image, in a place that only the store knows.
            if (attached := section.spatial.get(ATTACHED)) and not attached.get("came_with_data"):
                self.lines.append(_call("ss.attach_image", "adata", _literal(attached["path"]), **which))
            if (alignment := alignment_of(section.spatial)) != Alignment():
                self.lines.append(_call("ss.align_image", "adata", **asdict(alignment), **which))


def _unusual(tool: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that the tool takes and that are not its defaults."""
    accepted = inspect.signature(tool).parameters
    return {
        name: value
        for name, value in params.items()
        if name in accepted and _literal(value) != _literal(accepted[name].default)
    }


def _call(function: str, *positional: str, **named: Any) -> str:
    arguments = [*positional, *(f"{name}={_literal(value)}" for name, value in named.items())]
    line = f"{function}({', '.join(arguments)})"
    return (
        line if len(line) <= 100 else f"{function}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"
    )


def _literal(value: Any) -> str:
    if isinstance(value, _Code):
        return value
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, PathLike):
        value = fspath(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_literal, value)) + "]"
    return 'float("inf")' if isinstance(value, float) and math.isinf(value) else repr(value)


def _wrapped(items: Sequence[str]) -> Iterator[str]:
    per_line = max(1, 110 // (max(map(len, items)) + 2))
    return (textwrap.indent(", ".join(items[i : i + per_line]) + ",", "    ") for i in range(0, len(items), per_line))

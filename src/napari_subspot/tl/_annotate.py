"""Naming and correcting domains."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from anndata import AnnData

from ..data import annotation
from ..data.annotation import Clusters, Edits
from ..data.clusters import MOST_CATEGORIES
from ..data.exclusion import Spots, mask_of


def annotate(
    adata: AnnData,
    names: Mapping[str, str] | None = None,
    *,
    rename: Mapping[str, str] | None = None,
    painted: Mapping[str | None, Spots] | None = None,
    pinned: Mapping[str, Spots] | None = None,
    colors: Mapping[str, str] | None = None,
    hidden: Iterable[str] | None = None,
    clear: bool = False,
) -> None:
    """Edit the domains. The model's labels are never changed, and the edits outlast later runs.

    Parameters
    ----------
    names
        A name for each of the model's clusters, such as `{"1": "L3"}`. Clusters with one name are merged.
    rename
        New names for domains as they are called now.
    painted
        For each name, spots (names or a mask) that take it whatever the model says. Under None: spots to hand back.
    pinned
        Likewise, and `ss.tl.cluster(adata, q, pins="spatial_domain_pinned")` builds the map around them.
    colors
        A colour for each domain.
    hidden
        The domains that maps leave out.
    clear
        First forget all earlier edits.

    Writes `obs["spatial_domain"]` and its colours. The edits themselves are in `uns["spatial_domain"]` and in
    the columns whose names begin the same way.
    """
    from matplotlib.colors import is_color_like, to_hex

    clusters = Clusters.of(adata)
    edits = Edits.none(adata.n_obs) if clear else Edits.of(adata)

    def known(given: Iterable[object], what: str) -> list[str]:
        return _among(given, edits.domains(clusters).names, what)

    if names:
        codes = map(list(clusters.names).index, _among(names, clusters.names, "names"))
        edits = edits.named(clusters, dict(zip(codes, map(_name, names.values()), strict=True)))
    if rename:
        edits = edits.renamed(clusters, dict(zip(known(rename, "rename"), map(_name, rename.values()), strict=True)))
    for pin, marks in ((False, painted), (True, pinned)):
        for name, spots in (marks or {}).items():
            edits = edits.marked(clusters, mask_of(adata, spots), None if name is None else _name(name), pin=pin)
    if colors:
        if wrong := [colour for colour in colors.values() if not is_color_like(colour)]:
            raise ValueError(f"colors: {wrong[0]!r} is not a colour.")
        chosen = dict(zip(known(colors, "colors"), (to_hex(colour).upper() for colour in colors.values()), strict=True))
        edits = edits.held(clusters, chosen)
        edits = replace(edits, colours={**edits.colours, **chosen})
    if hidden is not None:
        unseen = known([hidden] if isinstance(hidden, str) else hidden, "hidden")
        edits = replace(edits.held(clusters, unseen), hidden=frozenset(unseen))
    if (count := len(edits.domains(clusters).names)) > MOST_CATEGORIES:
        raise ValueError(f"That would make {count} domains; the limit is {MOST_CATEGORIES}.")
    annotation.store(adata, edits)


def _name(given: object) -> str:
    if not (name := str(given).strip()):
        raise ValueError("A domain's name cannot be empty.")
    return name


def _among(given: Iterable[object], known: Iterable[str], what: str) -> list[str]:
    names, known = list(map(str, given)), list(known)
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"{what}: there is no {unknown[0]!r}. There are {known}.")
    return names

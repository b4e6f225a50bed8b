"""The user's edits, kept apart from the model's labels, and the domains that the two make together.

A name is tied to the spots that its cluster had when it was named, its anchor. After a new run it goes to the
cluster that overlaps the anchor best. If none does, it stays stored, and returns when one does.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.labels import best_match, overlap
from . import keys, records
from .clusters import categorical, natural_order
from .colours import colours_of, fill_colours
from .subspots import enhancement_record, parents_in

ANCHOR, PAINTED, PINNED = (f"{keys.DOMAIN}_{kind}" for kind in ("anchor", "painted", "pinned"))

# Of the spots in the anchor or the cluster, the share that must be in both.
_LEAST_OVERLAP = 0.2


class Clusters(NamedTuple):
    codes: np.ndarray
    names: Sequence[str]
    colours: Sequence[str]

    @classmethod
    def of(cls, adata: AnnData, key: str = keys.CLUSTER) -> "Clusters":
        if key not in adata.obs:
            return cls(np.full(adata.n_obs, -1), [], [])
        column = categorical(adata.obs[key])
        return cls(column.codes, list(map(str, column.categories)), colours_of(adata, key, len(column.categories)))


class Domains(NamedTuple):
    codes: np.ndarray
    names: list[str]
    colours: list[str]
    of_cluster: np.ndarray
    """The domain of each of the model's clusters."""
    waiting: list[str]
    """Names that no spot has at present."""


@dataclass(frozen=True)
class Edits:
    """Never changed in place, so that an earlier one is all that undo needs."""

    anchors: np.ndarray
    """For each spot, an index into `anchor_names`, or -1."""
    anchor_names: tuple[str, ...]
    painted: pd.Categorical
    pinned: pd.Categorical
    colours: Mapping[str, str] = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()

    @classmethod
    def none(cls, n_spots: int) -> "Edits":
        blank = pd.Categorical.from_codes(np.full(n_spots, -1), pd.Index([], dtype=object))
        return cls(np.full(n_spots, -1, np.int16), (), blank, blank)

    @classmethod
    def of(cls, adata: AnnData) -> "Edits":
        if not (record := records.get(adata, keys.DOMAIN)) or ANCHOR not in adata.obs:
            return cls.none(adata.n_obs)
        anchor_names, coloured, colours, hidden = (
            [str(text) for text in record[name]] for name in ("anchor_names", "coloured", "colours", "hidden")
        )
        marks = (categorical(adata.obs[column]).copy() for column in (PAINTED, PINNED))
        anchors = adata.obs[ANCHOR].to_numpy(np.int16, copy=True)
        return cls(anchors, tuple(anchor_names), *marks, dict(zip(coloured, colours, strict=True)), frozenset(hidden))  # type: ignore[call-arg]

    def domains(self, clusters: Clusters) -> Domains:
        of_cluster = self._cluster_names(clusters)
        by_hand = [mark.remove_unused_categories() for mark in (self.painted, self.pinned)]
        names = natural_order({*of_cluster, *by_hand[0].categories, *by_hand[1].categories})
        index = pd.Index(names, dtype=object)
        places = index.get_indexer(of_cluster)
        codes = np.append(places, -1)[clusters.codes].astype(np.int16)
        for mark in by_hand:
            codes[mark.codes >= 0] = index.get_indexer(mark.categories)[mark.codes[mark.codes >= 0]]
        if len(of_cluster):
            # A spot that is excluded from the clustering keeps its marks, but shows none.
            codes[clusters.codes < 0] = -1

        chosen = {name: self.colours[name] for name in names if name in self.colours}
        for name, colour in zip(of_cluster, clusters.colours, strict=True):
            if colour not in chosen.values():
                chosen.setdefault(name, colour)
        anchored = {self.anchor_names[anchor] for anchor in np.unique(self.anchors[self.anchors >= 0])}
        colours = fill_colours([chosen.get(name) for name in names])
        return Domains(codes, names, colours, places, natural_order(anchored - set(names)))

    def _cluster_names(self, clusters: Clusters) -> list[str]:
        q, names = len(clusters.names), dict[int, str]()
        held = overlap(self.pinned.codes, clusters.codes, (len(self.pinned.categories), q))
        for pin, cluster in enumerate(best_match(held)):
            # Only a run that used the pins puts all of them, and no others, in one cluster.
            if cluster >= 0 and 0 < held[pin, cluster] == held[pin].sum() == held[:, cluster].sum():
                names[cluster] = self.pinned.categories[pin]
        shared = overlap(self.anchors, clusters.codes, (len(self.anchor_names), q))
        sizes = np.bincount(self.anchors + 1, minlength=len(shared) + 1)[1:, None]
        share = shared / np.maximum(sizes + np.bincount(clusters.codes + 1, minlength=q + 1)[1:] - shared, 1)
        for cluster, name in names.items():
            own = [anchor for anchor, theirs in enumerate(self.anchor_names) if theirs == name]
            if own:
                share[own[share[own, cluster].argmax()]] = 0
            share[:, cluster] = 0
        for anchor, cluster in enumerate(best_match(share)):
            if cluster >= 0 and share[anchor, cluster] >= _LEAST_OVERLAP:
                names[cluster] = self.anchor_names[anchor]

        taken = {*self.anchor_names, *self.painted.categories, *self.pinned.categories}
        spare = (str(number) for number in count(q + 1) if str(number) not in taken)
        return [names.get(k) or (own if own not in taken else next(spare)) for k, own in enumerate(clusters.names)]

    def named(self, clusters: Clusters, names: Mapping[int, str]) -> "Edits":
        """With a name for each of these clusters. A new name keeps the colour that its cluster had."""
        domains = self.domains(clusters)
        anchors, anchor_names, colours = self.anchors.copy(), list(self.anchor_names), dict(self.colours)
        shown = dict(zip(domains.names, domains.colours, strict=True))
        for cluster, name in names.items():
            old = domains.names[domains.of_cluster[cluster]]
            members = clusters.codes == cluster
            # The anchor that gave it its old name goes whole, or its remainder would claim a neighbour.
            earlier = [anchor for anchor in np.unique(anchors[members]) if anchor >= 0 and anchor_names[anchor] == old]
            if earlier:
                anchors[anchors == max(earlier, key=lambda anchor: (anchors[members] == anchor).sum())] = -1
            anchors[members] = len(anchor_names)
            anchor_names.append(name)
            colours.setdefault(name, shown.get(name, shown[old]))
        used, anchors = np.unique(np.append(anchors, -1), return_inverse=True)
        kept = tuple(anchor_names[anchor] for anchor in used[1:])
        return replace(self, anchors=(anchors[:-1] - 1).astype(np.int16), anchor_names=kept, colours=colours)

    def held(self, clusters: Clusters, names: Iterable[str]) -> "Edits":
        """With these domains anchored, so that what is done to them outlasts a renumbering."""
        domains, wanted = self.domains(clusters), set(names)
        current = {cluster: domains.names[place] for cluster, place in enumerate(domains.of_cluster)}
        edits = self.named(clusters, {cluster: name for cluster, name in current.items() if name in wanted})
        shown = {name: colour for name, colour in zip(domains.names, domains.colours, strict=True) if name in wanted}
        return replace(edits, colours={**shown, **edits.colours})

    def renamed(self, clusters: Clusters, changes: Mapping[str, str]) -> "Edits":
        """Giving a domain another's name merges them, in the other's colour."""
        edits = self.held(clusters, [*changes, *changes.values()])
        colours = {name: colour for name, colour in edits.colours.items() if name not in changes}
        for old, new in changes.items():
            colours.setdefault(new, edits.colours[old])
        marks = [
            pd.Categorical(np.asarray(mark.map(lambda name: changes.get(name, name), "ignore"), object))
            for mark in (edits.painted, edits.pinned)
        ]
        anchor_names = tuple(changes.get(name, name) for name in edits.anchor_names)
        hidden = edits.hidden - set(changes)
        hidden |= {new for old, new in changes.items() if old in edits.hidden and new not in edits.colours}
        return Edits(edits.anchors, anchor_names, marks[0], marks[1], colours, hidden)

    def marked(self, clusters: Clusters, mask: np.ndarray, name: str | None, *, pin: bool = False) -> "Edits":
        """With these spots painted or pinned, or with None, handed back to the model."""
        edits = self if name is None else self.held(clusters, [name])
        marks = [np.array(mark, object) for mark in (edits.painted, edits.pinned)]
        marks[not pin][mask], marks[pin][mask] = None, name
        return replace(edits, painted=pd.Categorical(marks[0]), pinned=pd.Categorical(marks[1]))


def store(adata: AnnData, edits: Edits) -> Domains:
    """Write the edits, and `obs["spatial_domain"]` as they make it of the present clusters."""
    records.claim(adata, keys.DOMAIN, {} if ANCHOR in adata.obs else adata.obs)
    domains = edits.domains(Clusters.of(adata))
    adata.obs[keys.DOMAIN] = pd.Categorical.from_codes(domains.codes, domains.names)
    adata.obs[ANCHOR] = edits.anchors.copy()
    for column, mark in ((PAINTED, edits.painted), (PINNED, edits.pinned)):
        # From a list, pandas gives the names the type that they have after saving, whether or not there are any.
        adata.obs[column] = pd.Categorical.from_codes(mark.codes, pd.Index(list(mark.categories)))
    adata.uns[keys.colours(keys.DOMAIN)] = domains.colours
    lists = {
        "anchor_names": list(edits.anchor_names),
        "coloured": list(edits.colours),
        "colours": list(edits.colours.values()),
        "hidden": sorted(edits.hidden),
    }
    pins = edits.pinned.factorize()[0]
    records.store(adata, PINNED, "tl.annotate", {}, records.fingerprint(pins) * bool((pins >= 0).any()), {})
    run = records.fingerprint(domains.codes, np.array(domains.names, str))
    records.store(adata, keys.DOMAIN, "tl.annotate", {}, run, records.runs_of(adata, [keys.CLUSTER]), **lists)
    return domains


def is_annotated(adata: AnnData) -> bool:
    return records.get(adata, keys.DOMAIN) is not None and keys.DOMAIN in adata.obs


def labels_key(adata: AnnData) -> str:
    """The labels that the user sees: the domains if anything was edited, and otherwise the model's."""
    return keys.DOMAIN if is_annotated(adata) else keys.CLUSTER


def has_pins(adata: AnnData) -> bool:
    return PINNED in adata.obs and bool(adata.obs[PINNED].notna().any())


def subspot_codes(adata: AnnData, labels: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Subspots' domains, from their codes among the clusters. A spot moved by hand moves all its subspots."""
    edits = Edits.of(adata)
    domains = edits.domains(Clusters.of(adata))
    of_cluster = np.append(domains.of_cluster, -1)
    overruled = domains.codes != of_cluster[Clusters.of(adata).codes]
    return np.where(overruled[parents], domains.codes[parents], of_cluster[labels]).astype(np.int16)


def subspot_domains(adata: AnnData, subspots: AnnData) -> Clusters:
    labels = pd.Index(Clusters.of(adata).names).get_indexer(subspots.obs[keys.CLUSTER].astype(str))
    return Clusters.of(adata, keys.DOMAIN)._replace(codes=subspot_codes(adata, labels, parents_in(subspots, adata)))


def store_subspot_domains(adata: AnnData, subspots: AnnData) -> None:
    """So that other programs see the user's names too."""
    fresh = not records.changed_input(adata, enhancement_record(subspots)["inputs"])
    if is_annotated(adata) and fresh and keys.CLUSTER in subspots.obs:
        domains = subspot_domains(adata, subspots)
        subspots.obs[keys.DOMAIN] = pd.Categorical.from_codes(domains.codes, list(domains.names))
        subspots.uns[keys.colours(keys.DOMAIN)] = list(domains.colours)

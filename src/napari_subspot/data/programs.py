"""Where gene programs are stored, and reading them back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.programs import Programs, shares
from ..parameters.programs import MOST_SPOTS
from . import keys, records
from .clusters import numbered_names
from .colours import carry_colours, colours_of, fill_colours
from .counts import Counts, find_counts
from .representations import spread
from .sections import analysed_rows

PROGRAMS = "X_programs"
NMF = "X_nmf"


@dataclass(frozen=True)
class Slots:
    """The names that go with one key in `obsm` and `uns`."""

    key: str

    @property
    def loadings(self) -> str:
        return self.key.removeprefix("X_")

    @property
    def scores(self) -> str:
        return f"{self.loadings}_scores"

    @property
    def genes(self) -> str:
        return f"{self.loadings}_gene"

    @property
    def dominant(self) -> str:
        return f"{self.loadings}_dominant"


@dataclass(frozen=True)
class Source:
    """The counts that programs are about to be found in, and where the result will go."""

    counts: Counts
    rows: np.ndarray
    inputs: dict[str, str]
    slots: Slots

    @classmethod
    def of(cls, adata: AnnData, k: int, layer: str | None, key: str) -> "Source":
        slots = Slots(key)
        records.claim(adata, key, adata.obsm)
        if records.get(adata, key) is None:
            for name in (slots.loadings, slots.scores, slots.genes, slots.dominant):
                records.claim(adata, name, adata.varm, adata.var, adata.obs)
        counts, rows = find_counts(adata, layer), analysed_rows(adata)
        if len(rows) > MOST_SPOTS:
            raise ValueError(
                f"Programs take up to {MOST_SPOTS:,} spots, not {len(rows):,}. Use a region or larger bins."
            )
        for size, what in ((len(rows), "spots"), (int(counts.is_gene.sum()), "genes")):
            if k > size:
                raise ValueError(f"k is {k}, but there are only {size} {what}. Ask for fewer programs.")
        return cls(counts, rows, records.runs_of(adata, [layer]), slots)

    def store(self, adata: AnnData, found: Programs, tool: str, params: dict[str, Any], **more: Any) -> list[str]:
        """Returns what the user should hear."""
        slots, genes = self.slots, np.flatnonzero(self.counts.is_gene)
        usages, k = found.usages.astype(np.float32), found.usages.shape[1]
        codes = spread(dominant(usages), self.rows, adata.n_obs, -1)
        colours = colours_of(adata, slots.dominant, k)
        if slots.key in adata.obsm:
            before = dominant(np.asarray(adata.obsm[slots.key]))
            # The added pair makes every program count, even if the last dominates nowhere.
            colours = carry_colours(np.r_[before, -1], program_colours(adata, slots.key), np.r_[codes, k - 1])

        adata.obsm[slots.key] = spread(usages, self.rows, adata.n_obs)
        adata.varm[slots.loadings] = spread(found.loadings, genes, adata.n_vars, 0)
        adata.varm[slots.scores] = spread(found.scores, genes, adata.n_vars, 0)
        adata.var[slots.genes] = np.isin(np.arange(adata.n_vars), genes[found.genes])
        adata.obs[slots.dominant] = pd.Categorical.from_codes(codes, numbered_names(k))
        adata.uns[keys.colours(slots.dominant)] = colours
        records.store(adata, slots.key, tool, params, records.fingerprint(usages), self.inputs, **more)
        empty = int((~usages.any(axis=1)).sum())
        return [f"{empty} spots have no counts in the genes used, so their usages are all 0."] if empty else []


def dominant(usages: np.ndarray) -> np.ndarray:
    """Each unit's most used program, or -1."""
    return np.where((usages > 0).any(axis=1), usages.argmax(axis=1), -1).astype(np.int16)


def record_of(adata: AnnData, key: str) -> Any:
    record = records.get(adata, key)
    if record is None or key not in adata.obsm or Slots(key).scores not in adata.varm:
        raise ValueError(f"There are no programs under {key!r}. Run ss.tl.{'nmf' if key == NMF else 'programs'} first.")
    return record


def program_colours(adata: AnnData, key: str) -> list[str]:
    """One for each program, also after a subsetting has dropped some from the column of dominant programs."""
    column = Slots(key).dominant
    names = list(adata.obs[column].cat.categories) if column in adata.obs else []
    known = dict(zip(names, colours_of(adata, column, len(names)), strict=True))
    return fill_colours([known.get(name) for name in numbered_names(adata.obsm[key].shape[1])])


def usage_table(adata: AnnData, key: str = PROGRAMS) -> pd.DataFrame:
    """Spots × programs, as shares."""
    record_of(adata, key)
    usages = shares(np.asarray(adata.obsm[key]))
    return pd.DataFrame(usages, adata.obs_names, numbered_names(usages.shape[1]))


def score_table(adata: AnnData, key: str = PROGRAMS) -> pd.DataFrame:
    """Genes × programs, without the features that do not vary or are not genes."""
    record_of(adata, key)
    scores = np.asarray(adata.varm[Slots(key).scores])
    return pd.DataFrame(scores, adata.var_names.astype(str), numbered_names(scores.shape[1]))[scores.any(axis=1)]


def first_genes(adata: AnnData, key: str, count: int) -> list[str]:
    """A short name for each program."""
    scores = np.asarray(adata.varm[Slots(key).scores])
    return [", ".join(map(str, adata.var_names[_best(column, count)])) for column in scores.T]


def programs_alone(adata: AnnData, key: str = PROGRAMS) -> AnnData:
    """What figures and groups need, without the counts: small, and safe to hand to another thread."""
    slots, record = Slots(key), record_of(adata, key)
    records.require_fresh(adata, key)
    return AnnData(
        obs=adata.obs.filter([slots.dominant]),
        var=adata.var[[slots.genes]],
        obsm={key: adata.obsm[key]},
        varm={slots.scores: adata.varm[slots.scores]},
        uns={key: record, keys.colours(slots.dominant): list(adata.uns.get(keys.colours(slots.dominant), ()))},
    )


def top_genes(scores: pd.DataFrame, n_top: int, what: str = "program") -> pd.DataFrame:
    """From genes × columns, a row for each of the best genes of each column."""
    parts = []
    for name, column in scores.items():
        best = column.iloc[_best(column.to_numpy(), n_top)]
        parts.append(pd.DataFrame({what: name, "gene": best.index, "score": best.to_numpy()}))
    return pd.concat(parts, ignore_index=True)


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    top = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return top[np.lexsort((top, -scores[top]))]

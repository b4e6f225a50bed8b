"""A map is one value for each unit, and how to colour it. Figures and the viewer draw the same ones."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize, to_rgba_array
from matplotlib.ticker import MaxNLocator

from ..data import keys
from ..data.annotation import Clusters, Domains, Edits, is_annotated
from ..data.clusters import MOST_CATEGORIES, categorical, numbered_names
from ..data.colours import colours_of
from ..data.exclusion import excluded
from ..data.programs import dominant
from ..data.sections import in_tissue
from .names import QUALITY_UNITS, plain_name


@dataclass(frozen=True)
class Categories:
    title: str
    codes: np.ndarray
    """-1 for none."""
    names: Sequence[str]
    colours: Sequence[str]
    note: str = ""

    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    def rgba(self) -> np.ndarray:
        return to_rgba_array([*self.colours, "none"])[self.codes]

    def describe(self, row: int) -> str:
        return self.names[self.codes[row]] if self.codes[row] >= 0 else "none"


@dataclass(frozen=True)
class Values:
    title: str
    values: np.ndarray
    """NaN for none."""
    limits: tuple[float, float]
    unit: str = ""
    colormap: str | Sequence[str] = "viridis"
    log: bool = False
    note: str = ""

    @property
    def norm(self) -> Normalize:
        return LogNorm(*self.limits, clip=True) if self.log else Normalize(*self.limits, clip=True)

    @property
    def cmap(self) -> Colormap:
        if isinstance(self.colormap, str):
            return colormaps.get_cmap(self.colormap)
        return LinearSegmentedColormap.from_list("custom", list(self.colormap))

    def restyled(self, limits: tuple[float, float] | None, colormap: str | Sequence[str] | None) -> "Values":
        """A scale of the user's own is linear, as napari's are."""
        if limits is None and colormap is None:
            return self
        return replace(self, limits=limits or self.limits, colormap=colormap or self.colormap, log=False)

    def ticks(self) -> np.ndarray:
        low, high = self.limits
        round_numbers = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3)
        ticks = np.geomspace(low, high, 5) if self.log else np.asarray(round_numbers.tick_values(low, high))
        return ticks[(ticks >= low - 1e-9) & (ticks <= high + 1e-9)]

    def colours_at(self, values: np.ndarray) -> np.ndarray:
        return self.cmap(self.norm(values))

    def rgba(self) -> np.ndarray:
        known = np.isfinite(self.values)
        return self.colours_at(np.where(known, self.values, self.limits[0])) * known[:, None]

    def describe(self, row: int) -> str:
        value = self.values[row]
        return "none" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


@dataclass(frozen=True)
class Blend:
    """Each gene lights its own colour, and colours add where genes meet."""

    title: str
    values: np.ndarray
    """(units, genes)"""
    tops: np.ndarray
    """The value at which each gene's colour is full."""
    genes: Sequence[str]
    note: str = ""

    @property
    def names(self) -> list[str]:
        return [f"{gene} (0–{top:.2g})" for gene, top in zip(self.genes, self.tops, strict=True)]

    @property
    def colours(self) -> Sequence[str]:
        return ["#FF00FF", "#00FF00"] if len(self.genes) == 2 else ["#FF00B0", "#FFE000", "#00D0FF"]

    def rgba(self) -> np.ndarray:
        light = (np.nan_to_num(self.values) / self.tops).clip(0, 1) @ to_rgba_array(list(self.colours))[:, :3]
        return np.c_[light.clip(max=1), np.isfinite(self.values[:, 0])]

    def describe(self, row: int) -> str:
        return " / ".join(f"{value:.3g}" for value in self.values[row])


Map = Categories | Values | Blend


def key_of(shown: Map) -> tuple:
    """Equal for maps that one legend or colour bar serves."""
    if isinstance(shown, Values):
        return shown.limits, shown.unit, tuple(shown.colormap), shown.log
    return *shown.names, *shown.colours


def weight_map(weights: np.ndarray) -> Values:
    return Values("Outlier weight", weights, (0.25, 4), "weight (below 1: unlike its cluster)", "RdBu", log=True)


def confidence_map(confidence: np.ndarray) -> Values:
    return Values("Confidence", confidence, (0, 1), "share of votes for this label", "viridis")


def ambient_map(fraction: np.ndarray, on_tissue: np.ndarray) -> Values:
    """Off the tissue every count came from elsewhere, which says nothing."""
    values = np.where(on_tissue, fraction, np.nan)
    return Values("Contamination", values, (0, limits_of(values)[1]), "share of counts from elsewhere", "magma")


def domain_map(domains: Clusters | Domains, hidden: Collection[str]) -> Categories:
    kept = np.array([-1 if name in hidden else code for code, name in enumerate(domains.names)] + [-1], np.int16)
    return Categories("Domains", kept[domains.codes], domains.names, domains.colours)


def value_map(title: str, values: np.ndarray, unit: str = "") -> Values:
    return Values(title, values, limits_of(values), unit)


def limits_of(values: np.ndarray) -> tuple[float, float]:
    """From the least value to the 99.5th percentile, so that a few extreme units do not flatten the rest."""
    if not len(known := values[np.isfinite(values)]):
        return 0.0, 1.0
    low, high, top = known.min(), np.quantile(known, 0.995), known.max()
    return float(low), float(high if high > low else top if top > low else low + 1)


def column_map(adata: AnnData, key: str) -> Categories | Values:
    """A column of `obs`."""
    column = adata.obs[key]
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
        stem = key.rpartition("_")[0]
        if stem in adata.obs and key == keys.weight(stem):
            return weight_map(values)
        if stem in adata.obs and key == keys.confidence(stem):
            return confidence_map(values)
        if key == keys.AMBIENT:
            return ambient_map(values, in_tissue(adata))
        if key in QUALITY_UNITS:
            values = np.where(in_tissue(adata) & ~excluded(adata), values, np.nan)
        return value_map(plain_name(key), values, QUALITY_UNITS.get(key, ""))
    if key == keys.DOMAIN and is_annotated(adata):
        return domain_map(Clusters.of(adata, key), Edits.of(adata).hidden)
    labels = categorical(column)
    if len(labels.categories) > MOST_CATEGORIES:
        raise ValueError(f"{key!r} has {len(labels.categories)} categories; a map can show {MOST_CATEGORIES}.")
    names = [str(name) for name in labels.categories]
    return Categories(plain_name(key), labels.codes.astype(np.int16), names, colours_of(adata, key, len(names)))


def gene_map(title: str, values: np.ndarray) -> Values:
    """The scale starts at the first percentile: 0 for most genes, but an abundant one would look flat from there."""
    high = limits_of(values)[1]
    low = float(np.nanquantile(values, 0.01)) if np.isfinite(values).any() else 0.0
    return Values(title, values, (low if low < high else 0, high), "log(1 + counts at median depth)")


def blend_map(title: str, values: np.ndarray, genes: Sequence[str]) -> Blend:
    return Blend(title, values, np.array([limits_of(column)[1] for column in values.T]), genes)


def usage_map(usages: np.ndarray, program: int) -> Values:
    """`program` counts from 0."""
    values, unit = usages[:, program], "share of all programs" if np.nanmax(usages.sum(axis=1)) < 1.001 else "usage"
    return Values(f"Program {program + 1}", values, (0, limits_of(values)[1]), unit)


def dominant_map(usages: np.ndarray, colours: Sequence[str]) -> Categories:
    return Categories("Dominant program", dominant(usages), numbered_names(usages.shape[1]), colours)

"""A simulated Visium section, with the truth beside it."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import ndimage, sparse
from scipy.spatial.distance import cdist

from ..core.geometry import Geometry
from ..core.lattice import positions_of
from ..data import keys
from ..parameters.kinds import Number

DOMAINS = ("Rim", "Outer", "Band", "Inner", "Core", "Nodule", "Lesion")
_MARKERS_PER_DOMAIN = 12
_PITCH_PIXELS = 140.0
_MARGIN_PITCHES = 2.0

# For each domain: molecules relative to the mean, nuclei per spot, and the stain's red, green and blue.
_DEPTH = np.array([0.7, 1.0, 1.5, 1.0, 0.6, 1.4, 1.2])
_NUCLEI = np.array([3, 8, 30, 10, 4, 36, 18])
_STAIN = np.array(
    [
        [238, 176, 200],
        [226, 150, 190],
        [196, 122, 184],
        [222, 142, 178],
        [242, 190, 206],
        [186, 118, 182],
        [208, 112, 150],
    ]
)


def simulate(
    n_rows: int = 48,
    n_columns: int = 48,
    *,
    n_genes: int = 600,
    depth: float = 1500,
    outliers: float = 0.02,
    bleed: float = 0.15,
    rng: int | np.random.Generator | None = 0,
) -> AnnData:
    """Simulate a whole slide of `n_rows` × `n_columns` hexagonal spots, off-tissue spots included.

    The tissue has five layers, one of them about a spot wide, a few nodules and a lesion. A spot mixes the
    domains under its six wedges. `outliers` is the share of spots with a scrambled profile, and `bleed` the
    share of molecules that drift to other spots. Genes such as `Band1` mark the domain that they are named for.

    The truth is in `obs["true_domain"]`, `obs["true_outlier"]` and `layers["true_counts"]` (before bleed).
    """
    for name, value in (("n_rows", n_rows), ("n_columns", n_columns)):
        Number(name, "", "", None, 8, 100, whole=True).check(value)
    Number("n_genes", "", "", None, 100, 40_000, whole=True).check(n_genes)
    for name, share in (("outliers", outliers), ("bleed", bleed)):
        Number(name, "", "", None, 0, 1).check(share)
    rng = np.random.default_rng(rng)

    row, column = np.indices((n_rows, n_columns)).reshape(2, -1)
    array_index = np.c_[row, 2 * column + row % 2]
    xy = (positions_of(array_index) + _MARGIN_PITCHES) * _PITCH_PIXELS
    size = xy.max(axis=0) + _MARGIN_PITCHES * _PITCH_PIXELS
    wedges = Geometry.of(np.arange(len(xy)), xy, array_index).outlines(6).mean(axis=2)
    under = _domain_at(wedges / size)
    on_tissue = (under >= 0).sum(axis=1) >= 3
    shares = (under[on_tissue, :, None] == np.arange(len(DOMAINS))).mean(axis=1)

    names, profiles = _profiles(n_genes, rng)
    rates = (shares * _DEPTH) @ profiles * rng.gamma(20, 1 / 20, (len(shares), n_genes))
    is_outlier = rng.random(len(shares)) < outliers
    rates[is_outlier] *= rng.lognormal(-0.5, 1, (is_outlier.sum(), n_genes))
    true_counts = np.zeros((len(xy), n_genes), np.int64)
    true_counts[on_tissue] = rng.poisson(rates * depth * rng.lognormal(0, 0.2, (len(shares), 1)))

    moved = rng.binomial(true_counts[on_tissue], bleed)
    reach = np.exp(-cdist(xy[on_tissue], xy) / (2.5 * _PITCH_PIXELS))
    reach = 0.85 * reach / reach.sum(axis=1, keepdims=True) + 0.15 / len(xy)
    counts = true_counts + rng.poisson(reach.T @ moved)
    counts[on_tissue] -= moved

    obs = pd.DataFrame(array_index, [f"SIM{spot:05d}-1" for spot in range(len(xy))], keys.ARRAY_INDEX)
    obs.insert(0, keys.IN_TISSUE, on_tissue.astype(int))
    codes = np.full(len(xy), -1)
    codes[on_tissue] = shares.argmax(axis=1)
    obs["true_domain"] = pd.Categorical.from_codes(codes, list(DOMAINS))
    obs["true_outlier"] = np.isin(np.arange(len(xy)), np.flatnonzero(on_tissue)[is_outlier])
    scale = 1000 / size.max()
    spatial = {
        "images": {"hires": _stained_image(size, scale, rng)},
        "scalefactors": {"tissue_hires_scalef": scale, "spot_diameter_fullres": 0.65 * _PITCH_PIXELS},
    }
    return AnnData(
        sparse.csr_matrix(counts, dtype=np.float32),
        obs,
        pd.DataFrame(index=names),
        uns={keys.SPATIAL: {"simulated_section": spatial}},
        obsm={keys.SPATIAL: xy},
        layers={"true_counts": sparse.csr_matrix(true_counts, dtype=np.float32)},
    )


def _domain_at(xy: np.ndarray) -> np.ndarray:
    """For points of the unit square: the domain, or -1 off tissue."""
    x, y = xy[..., 0] - 0.5, xy[..., 1] - 0.5
    angle = np.arctan2(y, x)
    radius = np.hypot(x, y) / (0.41 + 0.025 * np.cos(3 * angle + 0.6) + 0.015 * np.sin(2 * angle))
    folded = radius + 0.06 * np.sin(5 * angle) * np.sin(np.pi * radius.clip(max=1))
    domain = 4 - np.digitize(folded, [0.36, 0.6, 0.68, 0.88])
    for centre in ([-0.04, -0.05], [0.06, 0.05], [-0.2, 0.24], [-0.29, -0.14]):
        domain[np.hypot(x - centre[0], y - centre[1]) < 0.042] = 5
    domain[np.hypot(x - 0.24, 0.8 * (y + 0.17)) < 0.1 + 0.012 * np.sin(40 * x) + 0.01 * np.cos(33 * y)] = 6
    return np.where(radius < 1, domain, -1)


def _profiles(n_genes: int, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
    names = [f"{domain}{number + 1}" for domain in DOMAINS for number in range(_MARKERS_PER_DOMAIN)]
    marks = np.arange(len(DOMAINS)).repeat(_MARKERS_PER_DOMAIN)
    strength = np.tile(np.geomspace(8, 1.5, _MARKERS_PER_DOMAIN), len(DOMAINS))
    level = rng.lognormal(0, 1.1, n_genes)
    level[: len(names)] = rng.uniform(0.5, 1.5, len(names))
    profiles = level * rng.lognormal(0, 0.08, (len(DOMAINS), n_genes))
    profiles[marks, np.arange(len(names))] *= strength
    profiles[:, len(names) : len(names) + 4] = level.sum() / 80
    names += [f"mt-Sim{number + 1}" for number in range(4)]
    names += [f"Sim{number + 1}" for number in range(n_genes - len(names))]
    return names, profiles / profiles.sum(axis=1, keepdims=True)


def _stained_image(size: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Pink fibres and purple nuclei, in the manner of H&E."""
    shape = tuple(np.rint(size[::-1] * scale).astype(int))
    domain = _domain_at(np.moveaxis(np.indices(shape)[::-1], 0, -1) / (size * scale))
    tissue = domain >= 0
    stain = ndimage.gaussian_filter(np.where(tissue[..., None], _STAIN[domain], 244.0), (1.5, 1.5, 0))
    fibres = np.sum([ndimage.gaussian_filter(rng.normal(size=shape), width) * width for width in (1.2, 4)], axis=0)
    stain = 244 - (244 - stain) * (1 + 0.35 * fibres[..., None])
    seeds = tissue & (rng.random(shape) < _NUCLEI[domain] / (_PITCH_PIXELS * scale) ** 2)
    nuclei = (3.2 * ndimage.gaussian_filter(seeds.astype(float), 0.8)).clip(max=0.9)[..., None]
    # Coarse shades keep the bundled image small.
    return ((stain * (1 - nuclei) + nuclei * [84, 48, 132]) // 4 * 4).clip(0, 255).astype(np.uint8)

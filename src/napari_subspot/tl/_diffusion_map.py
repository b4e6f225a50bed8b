"""Diffusion maps."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core import diffusion
from ..core.batches import correct_batches
from ..core.diffusion import Spectrum, Walk
from ..core.steps import Steps
from ..data import records
from ..data.embeddings import DIFFUSION, basis_key, check_size, take_points
from ..data.representations import spread
from ..data.sections import analysed_rows, library_column
from ..parameters.clustering import N_COMPS
from ..parameters.embeddings import ALPHA, BANDWIDTH, KERNEL, N_NEIGHBORS, SIGMA, TIME
from ..pp._reduce import ensure_features
from ..runs import Run, execute, seed_of


@dataclass
class Options:
    """The arguments of `diffusion_map`, checked."""

    use_rep: str | None = None
    n_comps: int = N_COMPS.default
    kernel: str = KERNEL.default
    n_neighbors: int = N_NEIGHBORS.default
    bandwidth: float = BANDWIDTH.default
    t: float = TIME.default
    sigma: float | None = SIGMA.default
    alpha: float | None = ALPHA.default
    library_key: str | None = None
    rng: int = 0

    def __post_init__(self) -> None:
        self.n_comps, self.n_neighbors = N_COMPS.check(self.n_comps), N_NEIGHBORS.check(self.n_neighbors)
        self.kernel, self.bandwidth = KERNEL.check(self.kernel), BANDWIDTH.check(self.bandwidth)
        self.t = TIME.check(self.t)
        self.sigma, self.alpha = SIGMA.check_optional(self.sigma), ALPHA.check_optional(self.alpha)
        if self.sigma is not None and self.kernel != "plain":
            raise ValueError("sigma is the width of kernel='plain'. To widen the adaptive kernel, use bandwidth.")

    def walk(self, points: np.ndarray) -> Steps[Walk]:
        alpha = 1 if self.alpha is None else self.alpha
        return diffusion.adaptive_walk(points, self.n_neighbors, self.bandwidth, alpha)


def diffusion_map(
    adata: AnnData,
    *,
    use_rep: str | None = None,
    n_comps: int = N_COMPS.default,
    kernel: str = KERNEL.default,
    n_neighbors: int = N_NEIGHBORS.default,
    bandwidth: float = BANDWIDTH.default,
    t: float = TIME.default,
    sigma: float | None = SIGMA.default,
    alpha: float | None = ALPHA.default,
    library_key: str | None = None,
    key_added: str = DIFFUSION,
    rng: int | np.random.Generator | None = 0,
) -> None:
    """Embed the spots by the slowest modes of a random walk between similar ones. Positions play no part.

    Parameters
    ----------
    use_rep
        Features in `obsm`, or `"X"` for the matrix as it stands. By default those of `ss.pp.reduce`, which is
        run first if need be, and whose batch effect between sections is removed.
    kernel
        `"adaptive"` is scanpy's Gaussian graph of `n_neighbors`. `"plain"` is one Gaussian of width `sigma` over
        all pairs; beyond 5,000 points it uses a sample of that many, which is all that `rng` decides.
    bandwidth
        Multiplies the width of either kernel.
    t
        Steps of the walk.
    alpha
        The power of the density correction: by default 1, or 0 for the plain kernel.

    Writes λᵗψ without the trivial component to `obsm[key_added]` (NaN off tissue). The eigenpairs of the
    symmetrised walk, with the trivial one, are in `obsm[f"{key_added}_basis"]` and `uns[key_added]["eigenvalues"]`.
    """
    options = Options(use_rep, n_comps, kernel, n_neighbors, bandwidth, t, sigma, alpha, library_key, seed_of(rng))
    _check_request(adata, options, key_added)
    options.use_rep = use_rep or ensure_features(adata)
    execute(prepare(adata, options, key_added))


def prepare(
    adata: AnnData, options: Options, key_added: str = DIFFUSION, known: Spectrum | None = None
) -> Run[Spectrum]:
    """`known` is what an earlier commit returned, for a run that differs from it in `t` alone."""
    rows = _check_request(adata, options, key_added)
    taking, notes = points_of(adata, options, rows), list[str]()
    inputs = records.runs_of(adata, [options.use_rep])

    def steps() -> Steps[Spectrum]:
        if known is not None:
            return known
        points = yield from taking
        if options.kernel == "plain":
            widths = options.sigma, options.bandwidth
            return (yield from diffusion.plain_map(points, options.n_comps, *widths, options.alpha or 0, options.rng))
        return (yield from diffusion.spectrum_of((yield from options.walk(points)), options.n_comps))

    def commit(found: Spectrum) -> Spectrum:
        coordinates = found.coordinates(options.t).astype(np.float32)
        adata.obsm[key_added] = spread(coordinates, rows, adata.n_obs)
        adata.obsm[basis_key(key_added)] = spread(found.vectors.astype(np.float32), rows, adata.n_obs)
        facts = {"eigenvalues": found.values, "piece_sizes": found.piece_sizes, "sigma": found.sigma}
        run = records.fingerprint(coordinates)
        records.store(adata, key_added, "tl.diffusion_map", asdict(options), run, inputs, **facts)
        if known is None and (count := len(found.piece_sizes)) > 1:
            notes.append(
                f"The graph of neighbours is disconnected, in {count} pieces; the largest has "
                f"{found.piece_sizes[0]:,} of {len(rows):,} spots. The first components only tell the pieces "
                "apart, and pseudotime stays within one. Raise n_neighbors or the bandwidth to join them."
            )
        return found

    return Run("Diffusion map", steps(), commit, notes)


def points_of(adata: AnnData, options: Options, rows: np.ndarray) -> Steps[np.ndarray]:
    """The features that the walk is on. The user's own are taken as they are."""
    assert options.use_rep is not None
    points, sections = take_points(adata, options.use_rep, rows), np.zeros(len(rows), int)
    record, column = records.get(adata, options.use_rep), library_column(adata, options.library_key)
    if column and record and record["tool"] == "pp.reduce":
        sections = pd.factorize(adata.obs[column].iloc[rows], sort=True)[0]
    return correct_batches(points, sections)


def _check_request(adata: AnnData, options: Options, key: str) -> np.ndarray:
    records.claim_with(adata, key, adata.obsm, basis_key(key), adata.obsm)
    if key == options.use_rep:
        raise ValueError(f"key_added {key!r} would replace the features that the map is made from.")
    library_column(adata, options.library_key)
    rows = analysed_rows(adata)
    check_size(len(rows))
    return rows

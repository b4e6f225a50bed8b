"""Clusters at subspot resolution."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core import subspots as core
from ..core.batches import correct_batches
from ..core.lattice import Lattice
from ..core.settle import Fit
from ..core.steps import Steps, converted
from ..data import clusters, keys, records
from ..data.colours import colours_of
from ..data.representations import is_nonlinear, take_features
from ..data.sections import Section, analysed_rows, section_codes, sections_of
from ..data.subspots import is_subspots, new_subspots
from ..parameters.clustering import DELTA, MOST_SUBSPOTS, N_SWEEPS, NU, SUBSPOTS_PER_SIDE, TETHER
from ..pp._reduce import default_features
from ..runs import Run, execute, seed_of
from ._cluster import corrects_batches, default_delta


@dataclass
class Options:
    """The arguments of `enhance`, checked. Those that are None follow the clustering."""

    delta: float | None = None
    nu: float | None = None
    n_sweeps: int | None = None
    per_side: int = SUBSPOTS_PER_SIDE.default
    tether: float = TETHER.default
    anchored: bool | None = None
    key: str = keys.CLUSTER
    rng: int = 0

    def __post_init__(self) -> None:
        self.n_sweeps, self.per_side = N_SWEEPS.check_optional(self.n_sweeps), SUBSPOTS_PER_SIDE.check(self.per_side)
        self.tether = TETHER.check(self.tether)


def enhance(
    adata: AnnData,
    *,
    delta: float | None = None,
    nu: float | None = None,
    n_sweeps: int | None = None,
    per_side: int = SUBSPOTS_PER_SIDE.default,
    tether: float = TETHER.default,
    anchored: bool | None = None,
    key: str = keys.CLUSTER,
    rng: int | np.random.Generator | None = 0,
) -> AnnData:
    """Split each spot of the clustering `obs[key]` into subspots, and cluster those.

    A hexagonal spot has six wedges, and a square one `per_side` × `per_side` squares. `delta` and `nu`
    default to the clustering's. `tether` is how closely a subspot's features are held to its spot's.
    With `anchored`, spots that touch no other cluster keep their label, so the domains stay what they were and
    only their borders move. That is the default, except after `method="bayesspace"`, the published model.
    `n_sweeps=None` stops when the labels have settled.

    Returns a new AnnData with a row per subspot: `obs["spot"]` (the parent's name), `obs[key]` with the spots'
    names and colours, its weight and confidence, `obsm["spatial"]`, and the mean of the latent features under
    the key that the clustering used.
    """
    return execute(prepare(adata, Options(delta, nu, n_sweeps, per_side, tether, anchored, key, seed_of(rng))))


def prepare(adata: AnnData, options: Options) -> Run[AnnData]:
    """Previews are `Fit`s in the order of the subspots to come, with labels that are codes of `obs[key]`."""
    key = options.key
    earlier, sections, parts = plan(adata, options)
    settings = core.Settings(
        DELTA.check(earlier.get("delta", default_delta(sections)) if options.delta is None else options.delta),
        NU.check(earlier.get("nu", NU.default) if options.nu is None else options.nu),
        options.tether,
        options.rng,
        earlier.get("method") != "bayesspace" if options.anchored is None else bool(options.anchored),
        options.n_sweeps,
    )
    rows = np.concatenate([section.geometry.rows for section in sections])
    use_rep = earlier.get("use_rep") or default_features(adata)
    features = take_features(adata, use_rep, rows)[rows]
    column = clusters.categorical(adata.obs[key])
    names, colours = list(map(str, column.categories)), colours_of(adata, key, len(column.categories))
    used, labels = np.unique(column.codes[rows], return_inverse=True)
    inputs = records.runs_of(adata, [key, use_rep])
    params = asdict(options) | {"delta": settings.delta, "nu": settings.nu, "anchored": settings.anchored}
    notes = []
    if is_nonlinear(adata, use_rep):
        notes.append(f"{use_rep} is not linear in expression, so treating a spot as its subspots' mean is approximate.")
    places = (np.argsort(rows)[:, None] * parts + np.arange(parts)).ravel()

    batch_codes = section_codes(sections) * corrects_batches(adata, earlier)

    def steps() -> Steps[Fit]:
        corrected = yield from correct_batches(features, batch_codes)
        # Stored features are on the spots' own scale, so that they average to them.
        shifts = (features - corrected).repeat(parts, axis=0)

        def in_data_order(fit: Fit) -> Fit:
            per_unit = {"weights": fit.weights[places], "confidence": fit.confidence[places]}
            return replace(fit, labels=used[fit.labels[places]], means=[(fit.means[0] + shifts)[places]], **per_unit)

        sampling = core.enhance(corrected, labels, lattices_of(sections), parts, settings)
        return (yield from converted(sampling, in_data_order))

    def commit(fit: Fit) -> AnnData:
        subspots = new_subspots(adata, sections, parts, earlier.get("library_key"))
        clusters.store_columns(subspots, key, fit, names, colours)
        subspots.obsm[use_rep] = fit.means[0].astype(np.float32)
        run = records.fingerprint(fit.labels, fit.weights)
        more = {"parts": parts, "use_rep": use_rep, "library_key": earlier.get("library_key")}
        records.store(subspots, key, "tl.enhance", params, run, inputs, **more, **clusters.diagnostics(fit))
        if (found := len(pd.unique(fit.labels))) < len(used):
            notes.append(f"Only {found} of the {len(used)} clusters survived among the subspots.")
        notes.extend(clusters.unsettled_note(fit, options.n_sweeps))
        return subspots

    return Run("Subspots", steps(), commit, notes)


def plan(adata: AnnData, options: Options) -> tuple[dict, list[Section], int]:
    """The clustering's settings, its sections, and the number of subspots in a spot."""
    key = options.key
    if is_subspots(adata):
        raise ValueError("These are subspots already. Enhance the spots that they came from.")
    if key not in adata.obs:
        raise ValueError(f"There are no clusters in obs[{key!r}] to enhance. Run ss.tl.cluster first.")
    records.require_fresh(adata, key)
    earlier = dict(record["params"]) if (record := records.get(adata, key)) else {}
    rows = analysed_rows(adata)
    rows = rows[adata.obs[key].notna().to_numpy()[rows]]
    if len(rows) < 2 or not adata.obs_names.is_unique:
        raise ValueError("Enhancing needs at least two labelled spots, and unique names in obs_names.")
    sections = sections_of(adata, rows, earlier.get("library_key"))
    kinds = {lattice.hexagonal for lattice in lattices_of(sections)}
    if len(kinds) > 1:
        raise ValueError("Hexagonal and square sections cannot be enhanced together. Enhance each on its own.")
    parts = 6 if kinds.pop() else options.per_side**2
    if len(rows) * parts > MOST_SUBSPOTS:
        raise ValueError(
            f"That would be {len(rows) * parts:,} subspots; the limit is {MOST_SUBSPOTS:,}. Enhance a region."
        )
    return earlier, sections, parts


def lattices_of(sections: Sequence[Section]) -> list[Lattice]:
    lattices = [section.geometry.lattice for section in sections]
    if not all(lattices):
        raise ValueError(
            "Subspots need a hexagonal or square lattice, and these positions lie on neither. Cells and beads are "
            "at full resolution already; for spots, put their indices in obs['array_row'] and obs['array_col']."
        )
    return [lattice for lattice in lattices if lattice]

"""One embedding of several data sets, and new points in it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from ..core import joint
from ..core.features import log_normalise, row_totals
from ..core.joint import DataSet, Joint
from ..core.shared_genes import shared_variable_genes
from ..core.steps import Progress, Steps
from ..data import records
from ..data.counts import find_counts
from ..data.embeddings import (
    FEWEST_IN_SET,
    JOINT,
    check_size,
    groups_of,
    landmark_key,
    made_by,
    take_points,
)
from ..data.matching import find_genes
from ..data.representations import spread
from ..data.sections import analysed_rows
from ..parameters.embeddings import JOINT_COMPS, JOINT_GENES, N_LANDMARKS, POWER, QUANTILE
from ..runs import Run, execute, seed_of


@dataclass
class Options:
    """What the joint embedding and label transfer both take, checked."""

    n_comps: int = JOINT_COMPS.default
    n_genes: int = JOINT_GENES.default
    quantile: float = QUANTILE.default
    power: float = POWER.default
    n_landmarks: int = N_LANDMARKS.default
    force: bool = False
    rng: int = 0

    def __post_init__(self) -> None:
        self.n_comps, self.n_genes = JOINT_COMPS.check(self.n_comps), JOINT_GENES.check(self.n_genes)
        self.quantile, self.power = QUANTILE.check(self.quantile), POWER.check(self.power)
        self.n_landmarks, self.force = N_LANDMARKS.check(self.n_landmarks), bool(self.force)

    def embed(self, sets: Sequence[DataSet]) -> Steps[Joint]:
        settings = joint.Settings(self.n_comps, self.quantile, self.power, self.n_landmarks, self.force, self.rng)
        return joint.embed(sets, settings)


def joint_embedding(
    adata: AnnData,
    batch_key: str,
    *,
    n_comps: int = JOINT_COMPS.default,
    use_rep: str | None = None,
    n_genes: int = JOINT_GENES.default,
    layer: str | None = None,
    quantile: float = QUANTILE.default,
    power: float = POWER.default,
    n_landmarks: int = N_LANDMARKS.default,
    force: bool = False,
    key_added: str = JOINT,
    rng: int | np.random.Generator | None = 0,
) -> None:
    """Embed the data sets named in `obs[batch_key]` by what they share, with Ding and Ma's duo-landmark method.

    The method is for two data sets; the extension to more is ours.

    Parameters
    ----------
    use_rep
        Features in `obsm`, or `"X"` for the matrix as it stands. By default the counts in `layer` are
        log-normalised, and the `n_genes` that vary most within the data sets are used.
    quantile
        Of the squared distances between data sets, which is the kernel's bandwidth.
    power
        Of the singular values that scale the components.
    n_landmarks
        Larger data sets are decomposed on a sample of this size, from which the rest are placed.
    force
        Embed data sets that the screening finds unalignable, with a warning.

    Writes `obsm[key_added]`, `obs[f"{key_added}_landmark"]` and `uns[key_added]`, which has the
    `singular_values`, the screening's `purity` and the `noise_test`.
    """
    options = Options(n_comps, n_genes, quantile, power, n_landmarks, force, seed_of(rng))
    execute(prepare(adata, batch_key, options, use_rep, layer, key_added))


def prepare(
    adata: AnnData,
    batch_key: str,
    options: Options,
    use_rep: str | None = None,
    layer: str | None = None,
    key_added: str = JOINT,
) -> Run[None]:
    records.claim_with(adata, key_added, adata.obsm, landmark_key(key_added), adata.obs)
    if key_added == use_rep:
        raise ValueError(f"key_added {key_added!r} would replace the features that the embedding is made from.")
    groups = groups_of(adata, batch_key, analysed_rows(adata))
    if len(groups) < 2:
        raise ValueError(f"obs[{batch_key!r}] names one data set, and a joint embedding needs two or more.")
    check_sets(groups)
    rows = np.concatenate(list(groups.values()))
    points = None if use_rep is None else [take_points(adata, use_rep, members) for members in groups.values()]
    if points is None:
        counts, names = find_counts(adata, layer), adata.var_names.to_numpy(object)
    params = {"batch_key": batch_key, "use_rep": use_rep, "layer": layer, **asdict(options)}
    inputs, notes = records.runs_of(adata, [use_rep or layer]), list[str]()
    facts: dict[str, Any] = {"data_sets": list(groups)}

    def steps() -> Steps[Joint]:
        if points is not None:
            sets = [DataSet.of(part) for part in points]
        else:
            matrices = [counts.csr(members, genes_only=True) for members in groups.values()]
            sets, genes, facts["depth"] = yield from expression_sets(matrices, options.n_genes)
            facts["genes"] = names[counts.is_gene][genes]
        facts["centres"] = np.array([data.centre for data in sets])
        return (yield from options.embed(sets))

    def commit(found: Joint) -> None:
        coordinates = np.vstack(found.coordinates).astype(np.float32)
        marks = np.concatenate([members[own] for members, own in zip(groups.values(), found.landmarks, strict=True)])
        adata.obsm[key_added] = spread(coordinates, rows, adata.n_obs)
        adata.obs[landmark_key(key_added)] = spread(np.ones(len(marks), bool), marks, adata.n_obs, False)
        facts.update(diagnostics(found), n_marked=len(marks))
        records.store(adata, key_added, "tl.joint_embedding", params, records.fingerprint(coordinates), inputs, **facts)
        notes.extend(doubts(found))

    return Run("Joint embedding", steps(), commit, notes)


def project_joint(adata: AnnData, new: AnnData, *, like: str | None = None, key: str = JOINT) -> np.ndarray:
    """Coordinates of the spots of `new` in the joint embedding of `adata`, which does not move.

    `like` names the data set that they are more of: they are then centred as it was, and placed by the others.
    Without it they are a data set of their own, centred on their own mean and placed by all.

    Returns an array with a row for each spot of `new`, NaN off tissue. Neither AnnData is changed.
    """
    record = made_by(adata, key, "tl.joint_embedding")
    records.require_fresh(adata, key)
    names, centres = [str(name) for name in record["data_sets"]], np.asarray(record["centres"])
    if like is not None and str(like) not in names:
        raise ValueError(f"like must be one of the data sets {names}, not {like!r}.")
    marked = np.flatnonzero(adata.obs.get(landmark_key(key), []))
    groups = groups_of(adata, record["params"]["batch_key"], marked)
    if len(marked) != record["n_marked"] or set(groups) != set(names):
        raise ValueError(f"Spots or data sets that {key!r} was made from are gone. Run ss.tl.joint_embedding again.")
    rows = analysed_rows(new)
    points = _features_as_recorded(new, rows, record)
    if points.shape[1] != centres.shape[1]:
        raise ValueError(f"The new points have {points.shape[1]} features, but {key!r} was made of {centres.shape[1]}.")
    if like is None:
        check_sets({"new": rows}, " To place a few, name the data set that they are like.")
    data = DataSet.of(points) if like is None else DataSet(points, centres[names.index(str(like))])
    others = [
        (
            DataSet(_features_as_recorded(adata, groups[name], record), centre)[:],
            np.asarray(adata.obsm[key])[groups[name]],
        )
        for name, centre in zip(names, centres, strict=True)
        if like is None or name != str(like)
    ]
    steps = joint.project(data, others, np.asarray(record["singular_values"]), record["bandwidth"])
    return execute(Run("Placing points", steps, lambda found: spread(found.astype(np.float32), rows, new.n_obs)))


def _features_as_recorded(adata: AnnData, rows: np.ndarray, record: Mapping[str, Any]) -> np.ndarray | sparse.csr_array:
    if (use_rep := record["params"]["use_rep"]) is not None:
        return take_points(adata, use_rep, rows)
    genes = np.asarray(record["genes"], object)
    columns = find_genes(list(genes), adata)
    if len(missing := genes[columns < 0]):
        raise ValueError(
            f"{len(missing)} of the embedding's {len(genes)} genes are missing, such as {missing[0]!r}. "
            "Make the embedding on the genes that all the data sets share."
        )
    counts = find_counts(adata, record["params"]["layer"])
    matrix = counts.csr(rows)
    return log_normalise(matrix[:, columns], row_totals(matrix[:, counts.is_gene]), record["depth"])


def check_sets(groups: Mapping[str, np.ndarray], advice: str = "") -> None:
    check_size(sum(map(len, groups.values())))
    for name, members in groups.items():
        if len(members) < FEWEST_IN_SET:
            raise ValueError(f"The data set {name!r} has {len(members)} spots; each needs {FEWEST_IN_SET}.{advice}")


def expression_sets(counts: Sequence[sparse.csr_array], n_genes: int) -> Steps[tuple[list[DataSet], np.ndarray, float]]:
    """Log-normalised data sets on their shared variable genes; those genes' columns; and the common depth."""
    yield Progress("Choosing genes")
    depths = [row_totals(matrix) for matrix in counts]
    # Scaling shallow data up would turn its single counts into large steps that deeper data does not have.
    target = min(float(np.median(depth[depth > 0])) if depth.any() else 1 for depth in depths)
    logged = [log_normalise(matrix, depth, target) for matrix, depth in zip(counts, depths, strict=True)]
    genes = shared_variable_genes(logged, n_genes)
    return [DataSet.of(matrix[:, genes]) for matrix in logged], genes, target


def diagnostics(found: Joint) -> dict[str, Any]:
    return {
        "singular_values": found.values.copy(),
        "bandwidth": found.bandwidth,
        "purity": found.purity,
        "n_screened": found.n_screened,
        "noise_test": found.noise,
    }


def doubts(found: Joint) -> list[str]:
    notes = []
    if found.purity >= 1:
        notes.append("The data sets never meet (median purity 1.00), so their joint embedding may mean nothing.")
    if found.is_noise:
        notes.append(
            "What the data sets share is no more than noise: shuffling the features gave a component as strong "
            f"({found.noise[1:].max():.3g} against {found.noise[0]:.3g}). Do not interpret the result."
        )
    return notes

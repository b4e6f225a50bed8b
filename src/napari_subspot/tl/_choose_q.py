"""Scores for each number of clusters."""

from collections.abc import Iterable, MutableMapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..core.elbow import elbow
from ..core.steps import Progress, Steps, within
from ..data.sections import Section
from ..parameters.clustering import Q
from ..parameters.results import DEFAULT_QS
from ..runs import Run, execute, seed_of
from ._cluster_problem import Options, Problem, make_ready


def choose_q(
    adata: AnnData, qs: Iterable[int] = DEFAULT_QS, *, rng: int | np.random.Generator | None = 0, **options: Any
) -> pd.DataFrame:
    """Cluster with each q, storing nothing but the features. `options` are those of `ss.tl.cluster`.

    Returns a table indexed by q: `neg_log_likelihood` (the best chain's negative pseudo-log-likelihood), `bic`,
    `aic`, `stability` (the spots' mean confidence), `found` (clusters that survived), and `suggested`,
    which is true at the elbow of the first.
    """
    qs = sorted({Q.check(q) for q in qs})
    if not qs:
        raise ValueError("qs is empty.")
    checked = Options(qs[-1], rng=seed_of(rng), **options)
    return execute(prepare(adata, qs, checked, make_ready(adata, checked)))


def prepare(
    adata: AnnData,
    qs: Sequence[int],
    options: Options,
    sections: Sequence[Section],
    cache: MutableMapping | None = None,
) -> Run[pd.DataFrame]:
    """Each preview is the table so far."""
    problem = Problem(adata, replace(options, q=max(qs)), sections, {} if cache is None else cache)
    n, d = sum(len(section.rows) for section in sections), problem.features.shape[1]

    def table(rows: dict[int, dict]) -> pd.DataFrame:
        return with_suggestion(pd.DataFrame.from_dict(rows, orient="index").rename_axis("q"), n, d)

    def steps() -> Steps[pd.DataFrame]:
        rows = {}
        for place, q in enumerate(qs):
            fit = yield from within(problem.steps(q), place, len(qs))
            n_parameters = q * d + (1 if options.precision == "shared" else q) * d * (d + 1) / 2
            rows[q] = {
                "neg_log_likelihood": -fit.best_likelihood,
                "bic": n_parameters * np.log(n) - 2 * fit.best_likelihood,
                "aic": 2 * n_parameters - 2 * fit.best_likelihood,
                "stability": float(np.nanmean(fit.confidence)),
                "found": int(fit.labels.max()) + 1,
            }
            yield Progress("Trying each q", (place + 1) / len(qs), partial(table, rows))
        return table(rows)

    return Run("Choosing q", steps(), lambda scores: scores)


def with_suggestion(scores: pd.DataFrame, n_spots: int, n_features: int) -> pd.DataFrame:
    """Marks the elbow. One more cluster counts only if it gains more than BIC charges for it."""
    best = elbow(scores.index.to_numpy(), scores["neg_log_likelihood"].to_numpy(), n_features * np.log(n_spots) / 2)
    return scores.assign(suggested=scores.index == best)

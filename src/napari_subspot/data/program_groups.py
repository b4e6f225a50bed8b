"""The programs of several samples, in groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list

from ..core.program_groups import second_branch, signal_to_noise
from .programs import top_genes


@dataclass(frozen=True, eq=False, repr=False)
class ProgramGroups:
    programs: pd.DataFrame
    """A row for each program, named "sample:number", with its `sample`, `program` and `group`."""
    scores: pd.DataFrame
    """Common genes × programs: each program's gene scores, standardised."""
    variable: np.ndarray
    """Which of those genes some sample factorised. Only they are compared and ranked."""
    correlation: pd.DataFrame
    tree: np.ndarray
    """As `scipy.cluster.hierarchy.linkage` gives it."""
    n_top: int

    def __repr__(self) -> str:
        return f"{len(self.programs)} programs in {len(self.names)} groups\n{self.summary()}"

    @property
    def order(self) -> np.ndarray:
        """The programs' places along the tree."""
        return leaves_list(self.tree)

    @property
    def names(self) -> list[str]:
        return list(self.programs["group"].iloc[self.order].unique())

    @cached_property
    def genes(self) -> pd.DataFrame:
        """Each group's best genes: `group`, `gene` and `score`, the signal-to-noise ratio."""
        scores, groups = self.scores[self.variable], self.programs["group"].to_numpy()
        ratios = {name: signal_to_noise(scores.to_numpy().T, groups == name) for name in self.names}
        return top_genes(pd.DataFrame(ratios, scores.index), self.n_top, "group")

    def summary(self) -> pd.DataFrame:
        """For each group, how many programs and samples it has, and its first genes."""
        table = self.programs.groupby("group")["sample"].agg(programs="size", samples="nunique").loc[self.names]
        return table.assign(genes=self.genes.groupby("group")["gene"].agg(lambda genes: ", ".join(genes.iloc[:5])))

    def split(self, group: str | int) -> "ProgramGroups":
        """A copy in which one group is divided where the tree forks: "3" becomes "3a" and "3b"."""
        groups = self.programs["group"].to_numpy(object, copy=True)
        members = np.flatnonzero(groups == str(group))
        if not len(members):
            raise ValueError(f"There is no group {str(group)!r}. The groups are {', '.join(self.names)}.")
        if len(members) == 1:
            raise ValueError(f"Group {group} has a single program, so it cannot be split.")
        groups[members] = f"{group}a"
        groups[second_branch(self.tree, members)] = f"{group}b"
        return replace(self, programs=self.programs.assign(group=groups))

"""The three parts of a long method, and how a script drives them.

*Prepare* checks the AnnData, takes arrays from it and returns a `Run`. Its `steps` touch no AnnData, so
they can go to another thread or be abandoned. Only `commit` stores anything.
"""

import logging
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from .core.steps import Steps, finish
from .parameters.general import SEED

Stored = TypeVar("Stored")

logger = logging.getLogger("napari_subspot")


@dataclass(frozen=True)
class Run(Generic[Stored]):
    title: str
    steps: Steps[Any]
    commit: Callable[[Any], Stored]
    notes: list[str] = field(default_factory=list)
    """What the user should hear about the result: warnings in a script, messages in the viewer."""


def execute(run: Run[Stored]) -> Stored:
    """Iterate under a progress bar, which only a terminal or notebook shows, and commit."""
    started = time.perf_counter()
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    silent = not (console.is_terminal or console.is_jupyter)
    with Progress(*columns, console=console, transient=True, disable=silent) as bar:
        task = bar.add_task(run.title, total=1)
        result = finish(run.steps, lambda step: bar.update(task, description=step.stage, completed=step.fraction))
    stored = run.commit(result)
    logger.info("%s took %.2f s", run.title, time.perf_counter() - started)
    for note in run.notes:
        warnings.warn(note, stacklevel=3)
    return stored


def seed_of(rng: int | np.random.Generator | None) -> int:
    """A number that can be stored, so that a run can be repeated however it was seeded."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**31))
    return SEED.check(rng)

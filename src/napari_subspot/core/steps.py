"""A long method is a generator of short steps, so that a caller can watch it and walk away."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")
Step = TypeVar("Step")


class Progress(NamedTuple):
    stage: str
    fraction: float | None = None
    """Of the whole run, where that can be told."""
    preview: Callable[[], Any] | None = None
    """Makes a rough result that shares no memory with the run. Call it before asking for the next step."""


Steps = Generator[Progress, None, Result]


def finish(steps: Steps[Result], watch: Callable[[Progress], None] | None = None) -> Result:
    """Run every step and return the result."""
    with closing(steps):
        while True:
            try:
                progress = next(steps)
            except StopIteration as end:
                return end.value
            if watch is not None:
                watch(progress)


def relayed(steps: Generator[Step, None, Result], change: Callable[[Step], Progress]) -> Steps[Result]:
    """The same work and result, with each step reported as `change` makes it."""
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return end.value
        yield change(step)


def converted(steps: Steps[Any], convert: Callable[[Any], Result]) -> Steps[Result]:
    """The same steps, with `convert` applied to each preview and to the result."""

    def change(step: Progress) -> Progress:
        if (make := step.preview) is None:
            return step
        return step._replace(preview=lambda: convert(make()))

    return convert((yield from relayed(steps, change)))


def within(steps: Steps[Result], place: int, count: int) -> Steps[Result]:
    """The steps as piece `place` of `count` equal pieces of a longer run, without their previews."""
    return relayed(steps, lambda step: Progress(step.stage, (place + (step.fraction or 0)) / count))


def at_once(work: Callable[[], Result], stage: str = "Working") -> Steps[Result]:
    """Work that is short enough to be one step."""
    yield Progress(stage)
    return work()

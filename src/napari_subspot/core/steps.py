"""A long method is a generator of short steps, so that a caller can watch it and walk away."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")


class Progress(NamedTuple):
    stage: str
    fraction: float | None = None
    """Of the whole run, where that can be told."""
    preview: Callable[[], Any] | None = None
    """Makes a rough result that shares no memory with the run. Call it before asking for the next step."""


Steps = Generator[Progress, None, Result]


def finish(steps: Steps[Result], watch: Callable[[Progress], None] | None = None) -> Result:
    """Run every step and return the result."""
    while True:
        try:
            progress = next(steps)
        except StopIteration as end:
            return end.value
        if watch is not None:
            watch(progress)


def converted(steps: Steps[Any], convert: Callable[[Any], Result]) -> Steps[Result]:
    """The same steps, with `convert` applied to each preview and to the result."""
    while True:
        try:
            stage, fraction, preview = next(steps)
        except StopIteration as end:
            return convert(end.value)
        yield Progress(stage, fraction, preview and (lambda make=preview: convert(make())))  # type: ignore[misc]


def at_once(work: Callable[[], Result], stage: str = "Working") -> Steps[Result]:
    """Work that is short enough to be one step."""
    yield Progress(stage)
    return work()


def within(steps: Steps[Result], place: int, count: int) -> Steps[Result]:
    """The steps as piece `place` of `count` equal pieces of a longer run, without their previews."""
    while True:
        try:
            stage, fraction, _ = next(steps)
        except StopIteration as end:
            return end.value
        yield Progress(stage, (place + (fraction or 0)) / count)

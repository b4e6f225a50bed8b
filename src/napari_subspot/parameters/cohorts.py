"""Parameters of running many sections."""

from .kinds import Number

JOBS = Number(
    "jobs",
    "Jobs",
    "How many sections this machine works on at once. By default one for each core, up to 4.",
    default=None,
    low=1,
    high=61,
    whole=True,
)

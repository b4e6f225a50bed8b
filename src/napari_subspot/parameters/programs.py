"""Parameters of gene programs."""

from dataclasses import replace

from .clustering import N_GENES
from .kinds import Choice, Number

TOLERANCES = {"cd": 1e-4, "mu": 1e-2}
MOST_SPOTS = 1_000_000
MOST_REPLICATE_PROGRAMS = 5000

K = Number("k", "Programs k", "How many programs to find.", default=None, low=1, high=50, whole=True, slider=(2, 20))
MIN_K = Number("min_k", "Least k", "The smallest k that is tried.", default=2, low=2, high=K.high, whole=True)
MAX_K = Number("max_k", "Greatest k", "The largest k that is tried.", default=15, low=2, high=K.high, whole=True)
RECIPE = Choice(
    "recipe",
    "Recipe",
    "kotliar factorises counts scaled by each gene's spread, as the cnmf package does, and finds rare programs. "
    "couturier factorises log-normalised counts, and finds broad ones.",
    ("kotliar", "couturier"),
)
PROGRAM_GENES = replace(N_GENES, help="How many variable genes to factorise.", high=5000)
TARGET_DEPTH = Number(
    "target_depth",
    "Depth",
    "The couturier recipe scales each spot to this many counts. By default the median; the authors used 100,000.",
    default=None,
    low=1,
    high=10**9,
)
N_REPLICATES = Number(
    "n_replicates",
    "Replicates",
    "How many fits the consensus is taken from. Usually 100, or 30 for each k when k is being chosen.",
    default=None,
    low=4,
    high=1000,
    whole=True,
)
N_STARTS = Number(
    "n_starts",
    "Starts",
    "Each replicate is the best of this many random starts. Usually 4, or 1 for the kotliar recipe with a given k.",
    default=None,
    low=1,
    high=100,
    whole=True,
)
SOLVER = Choice(
    "solver", "Solver", "cd is coordinate descent. mu is multiplicative updates, which are far slower.", ("cd", "mu")
)
TOLERANCE = Number(
    "tolerance",
    "Tolerance",
    "A fit stops when a pass moves it by this share of what its first passes did: 1e-4 for cd, 1e-2 for mu.",
    default=None,
    low=0,
    high=1,
    above_low=True,
)
MIN_REPRODUCIBILITY = Number(
    "min_reproducibility",
    "Reproducibility",
    "The share of replicates that must find the same programs for a k to be chosen.",
    default=0.9,
    low=0,
    high=1,
)
MAX_DISTANCE = Number(
    "max_distance",
    "Outlier distance",
    "The kotliar recipe drops a replicate's program if its neighbours lie further off than this. 2 keeps all.",
    default=0.5,
    low=0,
    high=2,
    above_low=True,
)
N_GROUPS = Number(
    "n_groups",
    "Groups",
    "How many groups to sort the samples' programs into. By default, as many as are alike enough.",
    default=None,
    low=1,
    high=100,
    whole=True,
)
MIN_CORRELATION = Number(
    "min_correlation",
    "Correlation",
    "Branches of the tree are one group if their programs correlate this well on average.",
    default=0.15,
    low=-1,
    high=1,
)
N_TOP = Number("n_top", "Top genes", "How many genes to list for each.", default=40, low=1, high=1000, whole=True)

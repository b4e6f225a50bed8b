"""Parameters of diffusion maps, pseudotime, the joint embedding and label transfer."""

from dataclasses import replace

from .clustering import N_COMPS, N_GENES
from .kinds import Choice, Number

KERNEL = Choice(
    "kernel",
    "Kernel",
    "adaptive links each spot to its most similar ones, with a width of its own. plain links all pairs with one width.",
    ("adaptive", "plain"),
)
N_NEIGHBORS = Number(
    "n_neighbors",
    "Neighbours",
    "How many similar spots each is linked to, counting itself. Raise it if the graph falls into pieces.",
    default=15,
    low=3,
    high=200,
    whole=True,
    slider=(3, 100),
)
BANDWIDTH = Number(
    "bandwidth",
    "Bandwidth",
    "How far likeness between spots reaches. Low values follow fine structure and noise; high values keep broad "
    "trends. It multiplies the kernel's width.",
    default=1.0,
    low=0.01,
    high=100,
    slider=(0.3, 3),
)
SIGMA = Number(
    "sigma",
    "Width σ",
    "The plain kernel's width, in the features' units. By default half the median distance between spots.",
    default=None,
    low=0,
    high=1e30,
    above_low=True,
)
ALPHA = Number(
    "alpha",
    "Density α",
    "1 removes the effect of how densely a state was sampled, and 0 keeps it. By default 1, or 0 for the plain kernel.",
    default=None,
    low=0,
    high=1,
)
TIME = Number(
    "t",
    "Time t",
    "Higher lets the broadest gradients dominate the plot. It counts steps of a walk between similar spots. "
    "Pseudotime does not change with it.",
    default=1.0,
    low=0,
    high=10_000,
    slider=(0, 50),
)

PSEUDOTIME_METHOD = Choice(
    "method",
    "Pseudotime",
    "dpt is the diffusion distance from the root. flood is URD's: the step at which a random flood arrives.",
    ("dpt", "flood"),
)
N_FLOODS = Number("n_floods", "Floods", "How many floods to average.", default=20, low=1, high=200, whole=True)
MIN_FLOODED = Number(
    "min_flooded",
    "Stop below",
    "A flood ends after a step that reaches fewer spots than this. URD uses 2; 0 lets it reach every spot.",
    default=0,
    low=0,
    high=1000,
    whole=True,
)

JOINT_COMPS = replace(N_COMPS, default=10)
JOINT_GENES = replace(N_GENES, default=1000, help="How many shared, variable genes to use.")
QUANTILE = Number(
    "quantile",
    "Quantile ω",
    "The bandwidth is this quantile of the squared distances between the data sets.",
    default=0.5,
    low=0,
    high=1,
    above_low=True,
)
POWER = Number(
    "power", "Power γ", "Components are scaled by their singular values to this power.", default=0.5, low=0, high=2
)
N_LANDMARKS = Number(
    "n_landmarks",
    "Landmarks",
    "Larger data sets are decomposed on a sample of this many points each, from which the rest are placed.",
    default=5000,
    low=50,
    high=10_000,
    whole=True,
)
N_VOTERS = Number(
    "n_neighbors",
    "Voters",
    "How many of the reference's nearest points vote on each label.",
    default=15,
    low=1,
    high=200,
    whole=True,
)

"""Parameters of features, clusters and subspots."""

import math

from .kinds import Choice, Number

Q = Number(
    "q",
    "Clusters q",
    "How many tissue domains to look for.",
    default=7,
    low=2,
    high=100,
    whole=True,
    slider=(2, 20),
)
DELTA = Number(
    "delta",
    "Smoothing δ",
    "How strongly a spot follows its neighbours; 0 ignores them. The prior is exp(2δ × share of neighbours "
    "with the label), so δ is R BayesSpace's gamma. Usually 3, or 2 on a square lattice.",
    default=None,
    low=0,
    high=100,
    slider=(0, 6),
)
NU = Number(
    "nu",
    "Outliers ν",
    "Degrees of freedom of the noise. Low values discount unusual spots; inf (∞) treats all spots alike.",
    default=4.0,
    low=0,
    high=math.inf,
    above_low=True,
    slider=(1, 50),
)
CLUSTER_METHOD = Choice(
    "method",
    "Method",
    "consensus pools many short chains, each of which finds too many clusters and joins the most alike; their "
    "agreement gives the confidence. bayesspace is one chain of the published model.",
    ("consensus", "bayesspace"),
)
START = Choice("start", "Start", "How first labels are guessed: a Gaussian mixture or k-means.", ("mixture", "kmeans"))
PRECISION = Choice(
    "precision",
    "Spread",
    "Whether clusters share one covariance or each has its own.",
    ("shared", "per_cluster"),
)
N_SWEEPS = Number(
    "n_sweeps",
    "Sweeps",
    "Run exactly this many sweeps instead of stopping when the map has settled.",
    default=None,
    low=1,
    high=10**7,
    whole=True,
)

REDUCE_METHOD = Choice(
    "method",
    "Features",
    "auto keeps the genes and components that neighbouring spots share, or is pca where there are no positions. "
    "pca is the published recipe.",
    ("auto", "pca"),
)
N_COMPS = Number("n_comps", "Components", "How many components to keep.", default=15, low=1, high=200, whole=True)
N_GENES = Number("n_genes", "Genes", "How many genes to use.", default=2000, low=1, high=10**6, whole=True)

MOST_SUBSPOTS = 5_000_000
MOST_PREDICTED_VALUES = 2_000_000_000
SUBSPOTS_PER_SIDE = Number(
    "per_side", "Per side", "Subspots along each side of a square spot.", default=3, low=2, high=8, whole=True
)
TETHER = Number(
    "tether",
    "Tether",
    "How closely a subspot's features are held to its spot's. It is R BayesSpace's jitter_prior.",
    default=0.3,
    low=0.01,
    high=100,
)
GENE_MODEL = Choice(
    "model",
    "Prediction",
    "auto interpolates each gene by kriging, guided by the image where that helps. linear and xgboost are the "
    "paper's fits to the subspots' features.",
    ("auto", "linear", "xgboost"),
)

"""What figures and docks call the results that scripts know by their keys."""

from ..data import keys
from ..data.embeddings import DIFFUSION, JOINT, PSEUDOTIME, TRANSFERRED, rank_key
from ..data.programs import NMF, PROGRAMS, Slots

_NAMES = {
    keys.CLUSTER: "Clusters",
    keys.weight(keys.CLUSTER): "Outlier weight",
    keys.confidence(keys.CLUSTER): "Confidence",
    keys.DOMAIN: "Domains",
    keys.AMBIENT: "Contamination",
    keys.DENOISED: "Denoised counts",
    keys.EXCLUDED: "Excluded spots",
    keys.LIBRARY: "Section",
    keys.REDUCED: "Components",
    **dict(zip(keys.QUALITY_COLUMNS, ("Depth", "Genes detected", "Mitochondrial share"), strict=True)),
    DIFFUSION: "Diffusion map",
    JOINT: "Joint embedding",
    PSEUDOTIME: "Pseudotime",
    rank_key(PSEUDOTIME): "Rank in pseudotime",
    TRANSFERRED: "Transferred labels",
    keys.confidence(TRANSFERRED): "Confidence of transferred labels",
    PROGRAMS: "Programs",
    NMF: "Programs of one fit",
    Slots(PROGRAMS).dominant: "Dominant program",
    Slots(NMF).dominant: "Dominant program of one fit",
}

QUALITY_UNITS = dict(zip(keys.QUALITY_COLUMNS, ("counts", "genes", "% of counts"), strict=True))


def plain_name(key: str) -> str:
    """The user's own keys stay as they are."""
    return _NAMES.get(key, key)

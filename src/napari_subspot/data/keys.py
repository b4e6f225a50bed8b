"""The names under which results are stored."""

SPATIAL = "spatial"
LIBRARY = "library_id"
IN_TISSUE = "in_tissue"
ARRAY_INDEX = ["array_row", "array_col"]

REDUCED = "X_reduced"
CLUSTER = "spatial_cluster"
DENOISED = "denoised"
AMBIENT = "ambient_fraction"


def weight(key: str) -> str:
    return f"{key}_weight"


def confidence(key: str) -> str:
    return f"{key}_confidence"


def colours(key: str) -> str:
    return f"{key}_colors"


FIT_COLUMNS = (CLUSTER, weight(CLUSTER), confidence(CLUSTER))

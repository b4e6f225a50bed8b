"""The names under which results are stored."""

SPATIAL = "spatial"
LIBRARY = "library_id"
IN_TISSUE = "in_tissue"
ARRAY_INDEX = ["array_row", "array_col"]

REDUCED = "X_reduced"
CLUSTER = "spatial_cluster"
EXCLUDED = "subspot_excluded"
EXCLUDED_BY_HAND = "subspot_excluded_by_hand"
QUALITY = "qc_metrics"
QUALITY_COLUMNS = ("qc_depth", "qc_genes", "qc_mito")
VIEWER = "subspot_viewer"
DOMAIN = "spatial_domain"
DENOISED = "denoised"
AMBIENT = "ambient_fraction"


def weight(key: str) -> str:
    return f"{key}_weight"


def confidence(key: str) -> str:
    return f"{key}_confidence"


def colours(key: str) -> str:
    return f"{key}_colors"


FIT_COLUMNS = (CLUSTER, weight(CLUSTER), confidence(CLUSTER))

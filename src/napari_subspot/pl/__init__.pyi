from ._spatial import spatial as spatial

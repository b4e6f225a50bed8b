"""Spatial transcriptomics on the H&E image: `import napari_subspot as ss`."""

import lazy_loader

# The names are listed in __init__.pyi and load on first use, so napari's start-up pays nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

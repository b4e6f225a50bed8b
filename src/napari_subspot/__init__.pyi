from . import datasets, export, pl, pp, tl
from .data.joining import join_sections
from .io import align_image, attach_image, detach_image, read, write
from .io.labels import read_labels, write_labels
from .io.signatures import read_signatures

__all__ = [
    "align_image",
    "attach_image",
    "datasets",
    "detach_image",
    "export",
    "join_sections",
    "pl",
    "pp",
    "read",
    "read_labels",
    "read_signatures",
    "tl",
    "write",
    "write_labels",
]

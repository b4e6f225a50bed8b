"""Files to AnnData and back."""

from .attaching import align_image, attach_image, detach_image
from .reading import can_read, read, sample_name
from .writing import write

__all__ = ["align_image", "attach_image", "can_read", "detach_image", "read", "sample_name", "write"]

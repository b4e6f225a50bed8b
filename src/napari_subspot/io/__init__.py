"""Files to AnnData and back. The only place that knows file formats."""

from .reading import can_read, read, sample_name
from .writing import atomic, write

__all__ = ["atomic", "can_read", "read", "sample_name", "write"]

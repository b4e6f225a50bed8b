"""Writing a file that the user asked for."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .workspace import Workspace


def save_file(workspace: "Workspace", path: Path, write: Callable[[], Any]) -> bool:
    """Nothing changes the data or cancels it half way. The user is told how it went."""
    with workspace.reporting():
        workspace.wait_for("Saving…", write)
        workspace.told.emit(f"Saved {path.name}.")
        return True
    return False

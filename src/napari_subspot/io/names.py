"""File names made from users' text."""

import re
from collections.abc import Iterable


def file_name(text: str) -> str:
    """Without the characters that some file system forbids."""
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", text)[:100]


def distinct(stems: Iterable[str]) -> list[str]:
    """Repeats get a number. Letter case does not tell files apart on every system."""
    names: dict[str, str] = {}
    for stem in stems:
        name, copies = stem, 1
        while name.casefold() in names:
            copies += 1
            name = f"{stem}-{copies}"
        names[name.casefold()] = name
    return list(names.values())

"""File names made from users' text."""

import re
from collections.abc import Iterable, Iterator
from itertools import count


def file_name(text: str) -> str:
    """Without the characters that some file system forbids, or a name that Windows keeps for a device."""
    text = re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|$))", r"\1_", text)
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", text)[:100]


def numbered(stem: str) -> Iterator[str]:
    """a, a-2, a-3 and so on."""
    return (stem if copy == 1 else f"{stem}-{copy}" for copy in count(1))


def distinct(stems: Iterable[str]) -> list[str]:
    """Repeats get a number. Letter case does not tell files apart on every system."""
    names: dict[str, str] = {}
    for stem in stems:
        name = next(name for name in numbered(stem) if name.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())

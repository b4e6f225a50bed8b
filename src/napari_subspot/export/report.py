"""One HTML file that needs nothing beside it."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape

import pandas as pd

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 60em; margin: 2em auto; padding: 0 1em; }
h2 { margin-top: 1.6em; } img { max-width: 100%; max-height: 38em; } p, pre { white-space: pre-wrap; }
pre { background: #f4f4f4; padding: 1em; } table { border-collapse: collapse; }
th, td { text-align: left; padding: 0.2em 1.4em 0.2em 0; border-bottom: 1px solid #ddd; }
"""


class Code(str):
    """Text to be set as code."""


def report(title: str, parts: Mapping[str, str | bytes | pd.DataFrame]) -> str:
    """Under each heading: text, a PNG's bytes, or a table."""
    body = "\n".join(f"<h2>{escape(heading)}</h2>\n{_element(heading, part)}" for heading, part in parts.items())
    head = f'<meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>'
    body = f"<h1>{escape(title)}</h1>\n{body}"
    return f'<!doctype html>\n<html lang="en"><head>{head}</head>\n<body>{body}\n</body></html>\n'


def _element(heading: str, part: str | bytes | pd.DataFrame) -> str:
    if isinstance(part, bytes):
        return f'<img alt="{escape(heading)}" src="data:image/png;base64,{b64encode(part).decode()}">'
    if isinstance(part, pd.DataFrame):
        return part.to_html(index=False, border=0, float_format="{:.4g}".format)
    return f"<pre>{escape(part)}</pre>" if isinstance(part, Code) else f"<p>{escape(part)}</p>"

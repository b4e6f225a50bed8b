"""The manual's complete examples run, its links lead somewhere, and its reference lists what exists."""

import re
from pathlib import Path

import pytest

import napari_subspot as ss
from napari_subspot.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_example_runs(page, tmp_path, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_functions_exist(page):
    text = page.read_text("utf-8")
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []
    for namespace, name in re.findall(r"\bss\.(pp|tl|pl|export|datasets)\.(\w+)", text):
        assert hasattr(getattr(ss, namespace), name)


def test_the_reference_is_complete():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    names = [name for namespace in (ss, ss.pp, ss.tl, ss.pl, ss.export) for name in namespace.__all__]
    commands = [f"subspot {command.callback.__name__}" for command in app.registered_commands]
    assert [name for name in (*names, *commands) if not re.search(rf"\b{name}\b", text)] == []

import re
from pathlib import Path


def test_the_manual_s_new_dock_works(window):
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], example := {})
    clusters = window.open()
    window.viewer.window.add_dock_widget(dock := example["EdgesDock"](window.viewer), tabify=True)

    dock.run_bar.button.click()
    window.settle()

    edge = window.adata.obs["edge"].dropna()
    assert 0.3 < (edge == 0).mean() < 0.9
    assert [picture.view.column for picture in window.workspace.display.pictures] == ["edge"]
    clusters.q.value = 3
    window.settle()
    assert window.workspace.study.pictures["edge"].stale

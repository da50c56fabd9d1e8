"""Every snippet of the manual, and every example, runs."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import sklearn_kt

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if SNIPPET.search(page.read_text())], ids=lambda p: p.name
)
def test_snippets_run(page):
    namespace = {"__name__": "__main__"}
    for snippet in SNIPPET.findall(page.read_text()):
        exec(compile(snippet, page.name, "exec"), namespace)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda p: p.name)
def test_examples_draw(example):
    runpy.run_path(example, run_name="__main__")
    assert plt.get_fignums()


def test_the_reference_lists_every_public_name():
    listed = set((ROOT / "docs" / "api.rst").read_text().split())
    assert set(sklearn_kt.__all__) <= listed
    for name in "datasets", "evaluation", "probes":
        public = set(getattr(sklearn_kt, name).__all__) - set(sklearn_kt.__all__)
        assert {f"{name}.{member}" for member in public if not member.isupper()} <= listed

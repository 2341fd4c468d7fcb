"""The Python examples of the README and the manual run, each page in one namespace."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import pymc_burnin as pb

ROOT = Path(__file__).parents[1]
# A block fenced as ```py is an illustration that needs other packages or files.
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize(
    "page", [path for path, text in PAGES.items() if "```python" in text], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = PAGES[page], {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python"), "A block is indented or left open."
    try:
        for block in blocks:
            # Blank lines in front make a traceback give the line of the page.
            source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
            exec(compile(source, page, "exec"), namespace)
    finally:
        plt.close("all")


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: pymc_burnin\.(\w+)", PAGES[ROOT / "docs/reference.md"], re.MULTILINE)
    assert sorted(listed) == pb.__all__

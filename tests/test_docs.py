"""The Python examples of the README and the manual run, and print what the pages show."""

import io
import math
import re
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import pymc_burnin as pb

ROOT = Path(__file__).parents[1]
# A block fenced as ```py is an illustration that needs other packages or files.
BLOCK = re.compile(r"^```python\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
NUMBER = r"[-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?"
# Stands for text that a page leaves out.
OMITTED = "[...]"
# Each PyMC release and each processor gives other draws. They hardly move an estimate, which is
# shown with three digits or more, so it must be within 15%. A bound, a gap or a count of draws
# can double, and must be within a factor of three.
ESTIMATE, OTHER = 0.15, 2 / 3
# They also decide which of some nearly tied scalars is the slowest, or has the largest bound.
FOREMOST = re.compile(r"(most slowly in|for the mean of) '[^']*'")


def shows(shown, printed):
    """Tell whether the words are the same and the numbers close, whatever the spacing."""
    shown, printed = (FOREMOST.sub(r"\1", " ".join(text.split())) for text in (shown, printed))
    parts = (map(re.escape, re.split(NUMBER, part.strip())) for part in shown.split(OMITTED))
    match = re.fullmatch(".*?".join(f"({NUMBER})".join(words) for words in parts), printed)
    return bool(match) and all(map(close, re.findall(NUMBER, shown), match.groups(), strict=True))


def close(shown, printed):
    is_estimate = "." in shown and len(shown.replace(".", "").lstrip("+-0")) >= 3
    values = (float(number.replace(",", "")) for number in (shown, printed))
    return math.isclose(*values, rel_tol=ESTIMATE if is_estimate else OTHER)


@pytest.mark.parametrize(
    "page", [path for path, text in PAGES.items() if "```python" in text], ids=lambda p: p.name
)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = PAGES[page], {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python"), "A block is indented or left open."
    try:
        for block in blocks:
            # Blank lines in front make a traceback give the line of the page.
            source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
            output = io.StringIO()
            namespace["print"] = partial(print, file=output)
            exec(compile(source, page, "exec"), namespace)
            printed = output.getvalue()
            assert block[2] is None or shows(block[2], printed), f"{block[0]}\nprints\n{printed}"
    finally:
        plt.close("all")


@pytest.mark.parametrize(
    ("printed", "same"),
    [
        ("Keep 1,200 draws.\nmean  -1.50, bound 0.06. More.", True),
        ("Drop 1,000 draws. mean -1.46, bound 0.04.", False),
        ("Keep 4,000 draws. mean -1.46, bound 0.04.", False),
        ("Keep 1,000 draws. mean -1.96, bound 0.04.", False),
        ("Keep 1,000 draws. mean 1.46, bound 0.04.", False),
        ("Keep 1,000 draws. mean -1.46, bound inf.", False),
    ],
)
def test_shown_output_allows_for_other_random_numbers_and_no_more(printed, same):
    assert shows("Keep 1,000 draws. mean -1.46, bound 0.04. [...]", printed) == same


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^::: pymc_burnin\.(\w+)", PAGES[ROOT / "docs/reference.md"], re.MULTILINE)
    assert sorted(listed) == pb.__all__


def test_every_status_has_a_section():
    headings = re.findall(r"^## (.*)", PAGES[ROOT / "docs/statuses.md"].lower(), re.MULTILINE)
    assert {status.lower() for status in pb.Status} <= set(headings)


def test_the_readme_and_the_index_link_every_page():
    for home in (ROOT / "README.md", ROOT / "docs/index.md"):
        linked = {*re.findall(r"([\w-]+\.md)[)#]", PAGES[home]), "README.md", "index.md"}
        assert {path.name for path in PAGES} <= linked

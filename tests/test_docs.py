"""Runs the manual's examples, and compares what they print with what the pages show."""

import doctest
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [page for page in PAGES if ">>>" in page.read_text("utf-8")]


def differences(text, name):
    """Run a page's examples in one namespace, and describe those that print something else."""
    unfenced = re.sub(r"^```.*$", "", text, flags=re.M)  # a blank line ends an example's output
    examples = doctest.DocTestParser().get_doctest(unfenced, {}, name, name, 0)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    runner.run(examples, out=report.append)
    return "".join(report)


@pytest.mark.unsanitized
@pytest.mark.newest_peers
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    report = differences(page.read_text("utf-8"), page.name)
    plt.close("all")
    assert not report, report


def test_wrong_output_is_noticed():
    assert not differences("```pycon\n>>> 1 + 1\n2\n```\n", "right")
    assert "line 2" in differences("```pycon\n>>> 1 + 1\n3\n```\n", "wrong")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_escapes_the_check(page):
    assert "```python" not in page.read_text("utf-8"), "use a pycon block, with output"

import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {
    "airports": ("Paris would be in cluster", "airports.png"),
    "wine": ("0     64", "wine.png"),
    "penguins": ("Stability(n_clusters=8)", "penguins.png"),
    "kmeans_or_ward": ("ward: k = 4", "kmeans_or_ward.png"),
}


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    def run_script(path, *arguments):
        monkeypatch.setattr(sys, "argv", [str(path), *arguments])
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out, [file.name for file in tmp_path.iterdir()]

    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    yield run_script
    plt.close("all")


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example(run, path):
    words, picture = EXPECTED[path.stem]
    output, files = run(path)
    assert words in output
    assert files == [picture]


def test_an_argument_names_the_picture(run):
    assert run(EXAMPLES / "wine.py", "elsewhere.svg")[1] == ["elsewhere.svg"]

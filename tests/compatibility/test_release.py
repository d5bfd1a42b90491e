"""What release 0.1.0 stored still opens, and the programs of its manual still run."""

import json
import pickle
import runpy
import zipfile
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from compatibility.questions import answers

HERE = Path(__file__).parent


def read(name):
    with zipfile.ZipFile(HERE / "pickles.zip") as archive:
        return archive.read(name)


EXPECTED = json.loads(read("answers.json"))


def assert_same(found, expected, where):
    """Later releases may add attributes, and other platforms may round otherwise."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_same(found[name], value, f"{where}.{name}")
    elif isinstance(expected, list):
        for item, value in zip(found, expected, strict=True):
            assert_same(item, value, where)
    elif isinstance(expected, float):
        tolerance = 1e-5 if where.startswith("float32") else 1e-12
        assert found == pytest.approx(expected, rel=tolerance, nan_ok=True), where
    else:
        assert found == expected, where


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_object_answers_as_it_did(name):
    stored, table = pickle.loads(read(name)), name.partition("/")[0]
    assert_same(answers(stored, table), EXPECTED[name], name)
    assert type(stored).__name__ in repr(stored)
    stored_again = pickle.loads(pickle.dumps(stored))
    assert_same(answers(stored_again, table), EXPECTED[name], name)


@pytest.mark.unsanitized
@pytest.mark.parametrize("path", sorted(HERE.glob("manual/*.txt")), ids=lambda path: path.stem)
def test_a_released_program_runs(path):
    plt.switch_backend("agg")
    runpy.run_path(str(path))
    plt.close("all")

"""The core's folders are layers, each of which may use only those below it."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

CORE = Path(__file__).parents[1] / "src" / "fastclust" / "_core"
LAYERS = ["base", "kernels", "distance", "neighbors", "graph", "hierarchy"]
FILES = sorted(path.relative_to(CORE).as_posix() for path in CORE.rglob("*.[ch]"))


def folder_of(file):
    return file.split("/")[0]


def height(file):
    """The other folders all stand on top, side by side."""
    folder = folder_of(file)
    return LAYERS.index(folder) if folder in LAYERS else len(LAYERS)


def includes(file):
    return re.findall(r'^\s*#\s*include "(.*)"', (CORE / file).read_text("utf-8"), re.MULTILINE)


def test_a_file_includes_only_its_own_folder_and_lower_layers():
    uses = [(file, header) for file in FILES for header in includes(file)]
    assert uses
    assert not [use for use in uses if use[1] not in FILES], "give the path from _core/"
    across = [(file, header) for file, header in uses if folder_of(file) != folder_of(header)]
    assert not [(file, header) for file, header in across if height(header) >= height(file)]


@pytest.mark.unsanitized
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_all_headers_compile_together():
    """So no name stands for two things."""
    headers = [file for file in FILES if file.endswith(".h")]
    flags = ["-std=c11", "-D_GNU_SOURCE", "-DFC_ISA=baseline", "-Werror", "-fsyntax-only"]
    compiled = subprocess.run(
        ["cc", *flags, "-I", CORE, "-x", "c", "-"],
        input="".join(f'#include "{header}"\n' for header in headers),
        capture_output=True,
        text=True,
    )
    assert compiled.returncode == 0, compiled.stderr

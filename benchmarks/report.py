"""Writes the benchmarks page and its chart from the saved results."""

import json
import platform
import re
from importlib import metadata
from pathlib import Path
from statistics import geometric_mean
from typing import Any

DOCS = Path(__file__).parents[1] / "docs"
RESULTS = DOCS / "benchmarks.json"
PEERS = ("numpy", "scipy", "fastcluster", "scikit-learn", "scikit-learn-intelex", "faiss-cpu")
PEERS += ("quitefastmst", "kmedoids", "gower", "dask")

METHOD = """\
# Benchmarks

This page is written by the two commands that measure it:

```sh
pip install ".[bench]"
python -m benchmarks.compare --save   # or name some keys; the R peers need Rscript and cluster
python -m benchmarks.memory --save
```

Each library runs in its own process, on every core, through its public function, with
validation and allocation included. The sides take turns case by case (twice, if quick), and a
time is reported only if their results agree. A time is the best of several calls in a row; a call
longer than `--patience` is made once. A ratio is the fastest peer's time over fastclust's, so
under 1× is a loss. A target is met if the geometric mean reaches it and no case falls under half
of it.

`python -m benchmarks.sweep` searches about 900 other shapes and layouts for losses. Those that it
finds, at 0.5 to 1× a peer's speed, are short calls: `linkage_vector` on up to about 100 rows,
centroid and median linkage on up to a few hundred, `cdist` from one row, frames of a few rows and
many columns, and `scale` of a few columns in Fortran order. On one thread, `squareform` and the
silhouette of very wide rows join them, at 0.9×.

`asv run` (from `benchmarks/`) tracks fastclust's own time and peak memory on the same cases.
"""


def load() -> dict[str, Any]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {"speed": {}, "memory": []}


def machine() -> str:
    from fastclust import _runtime
    from fastclust._bindings import core

    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    installed = {
        found.name.replace("_", "-"): found.version for found in metadata.distributions()
    }
    versions = ", ".join(f"{name} {installed[name]}" for name in PEERS if name in installed)
    return (
        f"{model[1] if model else platform.processor()}, {_runtime.default_threads()} threads, "
        f"{core.active_isa()}, {core.COMPILER}, Python {platform.python_version()}; {versions}."
    )


def _duration(seconds: float) -> str:
    unit, size = next(
        u for u in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= u[1]
    )
    return f"{seconds / (size or 1e-9):.3g} {unit}"


def _times(ratio: float) -> str:
    return (
        f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.1f}×" if ratio >= 2 else f"{ratio:.2f}×"
    )


def _ratios(result: dict[str, Any]) -> list[float]:
    return [case["theirs"] / case["ours"] for case in result["cases"]]


def _is_met(result: dict[str, Any]) -> bool:
    ratios = _ratios(result)
    return geometric_mean(ratios) >= result["target"] and min(ratios) >= result["target"] / 2


def cells(case: dict[str, Any]) -> list[str]:
    ours, theirs = case["ours"], case["theirs"]
    return [
        case["name"],
        _duration(ours),
        case["peer"],
        _duration(theirs),
        _times(theirs / ours),
    ]


def _summary(result: dict[str, Any]) -> list[str]:
    ratios = _ratios(result)
    figures = (geometric_mean(ratios), min(ratios), result["target"])
    return [*map(_times, figures), "met" if _is_met(result) else "**short**"]


def verdict(result: dict[str, Any]) -> str:
    return "mean {}, worst {}, target {}: {}".format(*_summary(result))


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def _draw(results: list[dict[str, Any]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 0.3 * len(results) + 0.9), layout="constrained")
    ax = figure.subplots()
    means = [geometric_mean(_ratios(result)) for result in results]
    bars = ax.barh(
        [r["title"] for r in results], [m - 1 for m in means], left=1, color="#0072B2"
    )
    ax.bar_label(bars, [*map(_times, means)], padding=3)
    ax.set(xscale="log", xlim=(1, 2.5 * max(means)), xlabel="times as fast as the fastest peer")
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.invert_yaxis()
    ax.margins(y=0.01)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=90)


def write_page() -> None:
    saved = load()
    speed = saved["speed"]
    parts = [METHOD, f"Measured on: {saved.get('machine') or machine()}\n", "## Summary\n"]
    rows = [[f"`{key}`", result["title"], *_summary(result)] for key, result in speed.items()]
    parts.append(_table(["Key", "Work", "Mean", "Worst", "Target", ""], rows))
    if saved["memory"]:
        parts.append("## Peak memory\n\nBeyond the input. M is the float64 condensed vector.\n")
        parts.append(_table(["Work", "Peak", "In M", "Target"], saved["memory"]))
    parts.append("## Every case\n")
    for result in speed.values():
        header = ["Case", "fastclust", "Fastest peer", "Its time", "Ratio"]
        parts += [f"### {result['title']}\n", _table(header, [*map(cells, result["cases"])])]
    (DOCS / "benchmarks.md").write_text("\n".join(parts))
    if headline := [result for result in speed.values() if result["target"] >= 2]:
        _draw(headline)

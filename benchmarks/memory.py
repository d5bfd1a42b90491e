"""Measure peak memory beyond the input, each case in a fresh process. Linux only.

python -m benchmarks.memory [--save]
"""

import argparse
import json
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import fastclust as fc
from benchmarks import report
from benchmarks.data import points


def _status(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _peak(kind: str, n: int, d: int, call: str) -> int:
    X = points(kind, n, d)
    names = {"fc": fc, "X": X, "labels": np.arange(n) % 10}
    if "(y" in call:
        names["y"] = fc.pdist(X)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _status("VmRSS")
    eval("fc." + call, names)
    return _status("VmHWM") - before


CASES = [
    ("gaussian", 20_000, 16, "pdist(X)", "M + O(nd)"),
    ("gaussian", 20_000, 16, "linkage(y, 'average')", "1.1 M"),
    ("uniform", 20_000, 2, "linkage(y, 'ward')", "1.1 M"),
    ("uniform", 20_000, 2, "linkage(y, 'ward', preserve_input=False)", "0.5 M"),
    ("integers", 20_000, 8, "linkage(y, 'single')", "O(n)"),
    ("blobs", 20_000, 16, "linkage(X, 'average')", "0.5 M"),
    ("uniform", 20_000, 2, "linkage(X, 'average')", "0.5 M"),
    ("duplicates", 20_000, 8, "linkage(X, 'average')", "1.1 M"),
    ("gaps", 20_000, 1, "linkage(X, 'average')", "1.1 M"),
    ("gaussian", 20_000, 128, "linkage(X, 'complete')", "1.1 M"),
    ("gaussian", 32_768, 16, "linkage(X, 'complete')", "0.5 M"),
    ("integers", 32_768, 16, "linkage(X, 'single')", "O(nd)"),
    ("uniform", 1_000_000, 2, "linkage(X, 'single')", "500 MB"),
    ("uniform", 1_000_000, 2, "linkage(X, 'ward')", "500 MB"),
    ("blobs", 100_000, 128, "linkage(X, 'ward')", "1 GB"),
    ("blobs", 200_000, 32, "kmeans(X, 256, random_state=0)", "O(nd) + bounds"),
    ("blobs", 30_000, 16, "silhouette(X, labels)", "O(nd)"),
    ("blobs", 30_000, 16, "scatter(X, labels)", "O(nd)"),
    ("blobs", 30_000, 16, "dunn(X, labels)", "O(nd)"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="rewrite the benchmarks page")
    options, rows = parser.parse_args(), []
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for kind, n, d, call, target in CASES:
            peak = pool.submit(_peak, kind, n, d, call).result()
            share = peak / (4 * n * (n - 1))
            rows.append(
                [f"`{call}`, {n:,}×{d} {kind}", f"{peak / 1e6:,.0f} MB", f"{share:.3f}", target]
            )
            print(" | ".join(rows[-1]), flush=True)
    if options.save:
        report.RESULTS.write_text(json.dumps(report.load() | {"memory": rows}, indent=1) + "\n")
        report.write_page()


if __name__ == "__main__":
    main()

"""Run fastclust beside its peers, check that they agree, and print the ratios.

    python -m benchmarks.compare [KEY ...] [--match TEXT] [--save]

The keys are "jobs", for those on the benchmarks page, each target's, and "memory". With --save,
each key's results replace its old ones in docs/benchmarks.json as soon as they are known, and the
page and its chart are written again. With no key, all are run, and all old results are dropped.
"""

import argparse
import math
import time
from collections.abc import Iterator
from typing import Any

from benchmarks import memory, report
from benchmarks.case import Case
from benchmarks.jobs import JOBS
from benchmarks.sides import OURS, PEERS, Request, Sides, free_the_blas
from benchmarks.workloads import all_targets

QUICK = 0.1  # seconds for all sides, under which they take a second turn
GRACE = 4  # seconds that a peer may run beyond a faster one's time


def _turn(sides: Sides, request: Request, case: Case, patience: float) -> dict[str, Any]:
    ours = sides.run(OURS, request, patience)
    figures = {OURS: ours.figures}
    if "seconds" not in ours.figures:
        return figures
    for peer in case.peers:
        run = sides.run(peer, request, patience)
        figures[peer] = run.figures
        if "seconds" in run.figures:
            patience = min(patience, run.figures["seconds"] + GRACE)
            if case.agree and not case.agree(ours.result, run.result):
                figures[peer]["disagrees"] = True
            if isinstance(
                run.result, float
            ):  # a loss or a total, which shows the fit's quality
                figures[OURS]["result"], figures[peer]["result"] = (
                    float(ours.result),
                    run.result,
                )
    return figures


def _compare(sides: Sides, request: Request, case: Case, patience: float) -> dict[str, Any]:
    figures = _turn(sides, request, case, patience)
    if sum(side.get("seconds", math.inf) for side in figures.values()) < QUICK:
        for side, again in _turn(sides, request, case, patience).items():
            if again.get("seconds", math.inf) < figures[side]["seconds"]:
                figures[side]["seconds"] = again["seconds"]
    row = {"name": case.name, "ours": figures.pop(OURS), "peers": figures}
    return row | {"yardstick": not (case.agree and PEERS.keys() >= case.peers.keys())}


class Measurement:
    """Measures each case once, though it be both a job and a target's."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.sides = Sides()
        self.options = options
        self.deadline = time.monotonic() + 60 * options.minutes
        self.rows: dict[int, dict[str, Any]] = {}

    def wants(self, name: str) -> bool:
        return self.options.match in name and time.monotonic() < self.deadline

    def _row(self, request: Request, case: Case) -> dict[str, Any]:
        if id(case) not in self.rows:
            self.rows[id(case)] = _compare(self.sides, request, case, self.options.patience)
        print("  " + report.line(self.rows[id(case)]), flush=True)
        return self.rows[id(case)]

    def jobs(self) -> Iterator[dict[str, Any]]:
        for index, job in enumerate(JOBS):
            if self.wants(job.case.name):
                row = self._row(Request("jobs", index, with_memory=True), job.case)
                alone = self.sides.run(OURS, Request("jobs", index, 1), self.options.patience)
                yield {"work": job.work, "data": job.data, "one thread": alone.figures} | row

    def cases(self, key: str) -> Iterator[dict[str, Any]]:
        for index, case in enumerate(all_targets()[key].cases):
            if self.wants(case.name):
                yield self._row(Request(key, index), case)

    def memory(self) -> Iterator[dict[str, Any]]:
        return (memory.measure(case) for case in memory.CASES if self.wants(case.name))

    def measure(self, key: str, saved: dict[str, Any]) -> None:
        """Replace the key's results, and save after every case."""
        rows: list[dict[str, Any]] = []
        if target := all_targets().get(key):
            sizes = {"target": target.ratio, "n_cases": len(target.cases)}
            saved["speed"][key] = {"title": target.title, **sizes, "cases": rows}
        else:
            saved[key] = rows
        for row in self.cases(key) if target else getattr(self, key)():
            rows.append(row)
            saved["thread pools"] |= self.sides.pools
            if self.options.save:
                report.save(saved)
        if target:
            print("  " + report.verdict(saved["speed"][key]), flush=True)
        if key == "jobs" and self.options.save:
            report.draw(rows)


def main() -> None:
    keys = ["jobs", *all_targets(), "memory"]
    parser = argparse.ArgumentParser(description=__doc__, epilog="Keys: " + ", ".join(keys))
    add = parser.add_argument
    add("keys", nargs="*", metavar="KEY", help="by default, all of them")
    add("--first", nargs="+", default=[], metavar="KEY", help="run these before the others")
    add("--match", default="", help="run only the cases with this in their name")
    add("--save", action="store_true", help="rewrite the benchmarks page")
    add("--patience", type=float, default=120, help="seconds after which a call is stopped")
    add("--minutes", type=float, default=math.inf, help="after which no case is begun")
    options = parser.parse_args()
    if unknown := {*options.keys, *options.first} - set(keys):
        parser.error(f"unknown keys {sorted(unknown)}; choose from {', '.join(keys)}")

    free_the_blas()
    saved = report.load() if options.save and options.keys else report.blank()
    saved["machine"] = report.machine()
    measurement, start = Measurement(options), time.monotonic()
    try:
        for key in dict.fromkeys([*options.first, *(options.keys or keys)]):
            if time.monotonic() > measurement.deadline:
                break
            print(f"{key} (at {time.monotonic() - start:.0f} s)", flush=True)
            measurement.measure(key, saved)
    finally:
        measurement.sides.close()
    if faults := [fault for row in measurement.rows.values() for fault in report.faults(row)]:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()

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
    return figures


def _compare(sides: Sides, request: Request, case: Case, patience: float) -> dict[str, Any]:
    figures = _turn(sides, request, case, patience)
    if sum(side.get("seconds", math.inf) for side in figures.values()) < QUICK:
        for side, again in _turn(sides, request, case, patience).items():
            figures[side]["seconds"] = min(figures[side]["seconds"], again["seconds"])
    row = {"name": case.name, "ours": figures.pop(OURS), "peers": figures}
    return row | {"yardstick": not (case.agree and PEERS.keys() >= case.peers.keys())}


class Session:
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

    def measure(self, key: str, saved: dict[str, Any]) -> None:
        if key == "jobs":
            saved["jobs"] = [*self.jobs()]
        elif key == "memory":
            saved["memory"] = [memory.measure(c) for c in memory.CASES if self.wants(c.name)]
        elif rows := [*self.cases(key)]:
            target = all_targets()[key]
            result = {"title": target.title, "target": target.ratio, "cases": rows}
            saved["speed"][key] = result | {"not run": len(target.cases) - len(rows)}
            print("  " + report.verdict(saved["speed"][key]), flush=True)
        saved["machine"] = report.machine()
        saved["thread pools"] |= self.sides.pools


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
    session, start = Session(options), time.monotonic()
    try:
        for key in dict.fromkeys([*options.first, *(options.keys or keys)]):
            if time.monotonic() > session.deadline:
                break
            print(f"{key} (at {time.monotonic() - start:.0f} s)", flush=True)
            session.measure(key, saved)
            if options.save:
                report.save(saved, with_chart=key == "jobs")
    finally:
        session.sides.close()
    if faults := [fault for row in session.rows.values() for fault in report.faults(row)]:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()

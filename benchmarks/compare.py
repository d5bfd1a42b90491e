"""Run fastclust beside its peers, check that they agree, and print the ratios.

    python -m benchmarks.compare [KEY ...] [--match TEXT] [--save]

Every side runs in a process of its own, since peers bundle clashing OpenMP runtimes. With
--save, the results replace those of the same keys in docs/benchmarks.json, and the benchmarks
page and its chart are written again from that file.
"""

import argparse
import json
import math
import multiprocessing
import sys
import time
import warnings
from multiprocessing.connection import Connection
from typing import Any

from benchmarks import report
from benchmarks.case import Case, Target, Timed
from benchmarks.workloads import all_targets

OURS = "fastclust"


def _time_once(function: Any, data: tuple[Any, ...], loops: int) -> Timed:
    start = time.perf_counter()
    for _ in range(loops):
        result = function(*data)
    seconds = (time.perf_counter() - start) / loops
    return result if isinstance(result, Timed) else Timed(seconds, result)


def _best_time(function: Any, data: tuple[Any, ...], patience: float) -> Timed:
    """Repeat back to back, so that imports, caches and fresh pages count against nobody."""
    best, result = _time_once(function, data, 1)
    times, start = [best], time.perf_counter()
    while best < patience:
        del result
        seconds, result = _time_once(function, data, max(1, int(0.005 / best)))
        times.append(seconds)
        best, spent = min(times), time.perf_counter() - start
        if spent > 2.5 or (spent > 0.2 and len(times) >= 5):
            break
    return Timed(best, result)


def _serve(pipe: Connection, side: str, patience: float) -> None:
    warnings.simplefilter("ignore")
    targets = all_targets()
    while (request := pipe.recv()) is not None:
        case = targets[request[0]].cases[request[1]]
        try:
            function = case.ours if side == OURS else case.peers[side]
            seconds, result = _best_time(function, case.data(), patience)
            pipe.send(Timed(seconds, case.digest(result) if case.agree else None))
            del result
        except (ImportError, FileNotFoundError) as absent:
            pipe.send(str(absent))


class Sides:
    """One process for each library, started on first use."""

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.pipes: dict[str, Connection] = {}

    def run(self, side: str, key: str, index: int) -> Timed | str:
        if side not in self.pipes:
            context = multiprocessing.get_context("spawn")
            self.pipes[side], theirs = context.Pipe()
            context.Process(target=_serve, args=(theirs, side, self.patience)).start()
            theirs.close()
        self.pipes[side].send((key, index))
        return self.pipes[side].recv()

    def close(self) -> None:
        for pipe in self.pipes.values():
            pipe.send(None)
        for process in multiprocessing.active_children():
            process.join()


def _compare(sides: Sides, key: str, index: int, case: Case) -> dict[str, Any] | None:
    best: dict[str, float] = {}
    for _ in range(2):  # a second turn, since the machine's pace drifts
        for side in (OURS, *case.peers):
            run = sides.run(side, key, index)
            if isinstance(run, str):
                if side == OURS:
                    raise SystemExit(f"{case.name}: {run}")
                print(f"  {side} is not installed: {run}", file=sys.stderr)
                continue
            if side == OURS:
                ours = run.result
            elif case.agree and not case.agree(ours, run.result):
                raise SystemExit(f"{case.name}: fastclust and {side} disagree")
            best[side] = min(run.seconds, best.get(side, math.inf))
        if sum(best.values()) > 0.5:
            break
    seconds, times = best.pop(OURS), best
    if not times:
        return None
    peer = min(times, key=times.__getitem__)
    return {"name": case.name, "ours": seconds, "peer": peer, "theirs": times[peer]}


def _measure(target: Target, match: str, patience: float) -> dict[str, Any]:
    print(f"{target.key}: {target.title}", flush=True)
    sides, rows = Sides(patience), []
    try:
        for index, case in enumerate(target.cases):
            if match in case.name and (row := _compare(sides, target.key, index, case)):
                rows.append(row)
                print("  " + " | ".join(report.cells(row)), flush=True)
    finally:
        sides.close()
    result = {"title": target.title, "target": target.ratio, "cases": rows}
    if rows:
        print("  " + report.verdict(result), flush=True)
    return result


def main() -> None:
    targets = all_targets()
    parser = argparse.ArgumentParser(description=__doc__, epilog="Keys: " + ", ".join(targets))
    parser.add_argument("keys", nargs="*", metavar="KEY", help="by default, all of them")
    parser.add_argument(
        "--match", default="", help="run only the cases with this in their name"
    )
    parser.add_argument("--save", action="store_true", help="rewrite the benchmarks page")
    parser.add_argument(
        "--patience", type=float, default=20, help="seconds beyond which a call is not repeated"
    )
    options = parser.parse_args()
    if unknown := set(options.keys) - set(targets):
        parser.error(f"unknown keys {sorted(unknown)}; choose from {', '.join(targets)}")
    for key in options.keys or targets:
        result = _measure(targets[key], options.match, options.patience)
        if options.save and result["cases"]:
            saved = report.load()
            saved["machine"], saved["speed"][key] = report.machine(), result
            saved["speed"] = {k: saved["speed"][k] for k in targets if k in saved["speed"]}
            report.RESULTS.write_text(json.dumps(saved, indent=1) + "\n")
    if options.save:
        report.write_page()


if __name__ == "__main__":
    main()

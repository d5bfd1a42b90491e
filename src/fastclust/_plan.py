"""Which engine and neighbour index a call used, and how a test insists on one."""

import logging

_log = logging.getLogger("fastclust.plan")

forced_engine: str | None = None  # a row of the core's plan
forced_index: str | None = None  # which is ignored where the metric has no geometry


def report(engine: str, index: str | None) -> None:
    if _log.isEnabledFor(logging.DEBUG):
        _log.debug("%s on %s", engine, index or "all the distances")

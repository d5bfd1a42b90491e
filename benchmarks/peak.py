"""Peak memory, as Linux counts it."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _status(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


@contextmanager
def peak_memory() -> Iterator[dict[str, int]]:
    """Yield a dict that gets "bytes": the most that the block added to resident memory."""
    ctypes.CDLL(None).malloc_trim(0)  # or the block could reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before, figures = _status("VmRSS"), {}
    yield figures
    figures["bytes"] = _status("VmHWM") - before

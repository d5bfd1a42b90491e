"""Optional dependencies, imported on first use."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {module}; install it with: pip install 'fastclust[{extra}]'",
            name=error.name,
        ) from error


def forward_to_scipy(
    ours: str, theirs: str, names: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a module's `__getattr__` and `__dir__`, which take `names` from a SciPy module."""
    forwarded = frozenset(names.split())

    def get(name: str) -> Any:
        if name not in forwarded:
            raise AttributeError(f"module {ours!r} has no attribute {name!r}")
        return getattr(require(theirs, "scipy"), name)

    def listing() -> list[str]:
        has_scipy = importlib.util.find_spec("scipy")  # help() fetches whatever is listed
        return [*vars(sys.modules[ours]), *(forwarded if has_scipy else ())]

    return get, listing

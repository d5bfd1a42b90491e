"""Routes SciPy's own names to fastclust, for libraries that call SciPy."""

import functools
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from contextvars import ContextVar
from types import ModuleType
from typing import Any

import numpy as np

from fastclust import _containers, distance, hierarchy
from fastclust._extras import require

__all__ = ["FallbackWarning", "patch_scipy", "unpatch_scipy"]

# SciPy's `ward`, `fclusterdata` and the like call these by name, and so follow.
_ROUTES = {
    "scipy.spatial.distance": (distance.cdist, distance.pdist, distance.squareform),
    "scipy.cluster.hierarchy": (
        hierarchy.cophenet,
        hierarchy.cut_tree,
        hierarchy.dendrogram,
        hierarchy.fcluster,
        hierarchy.inconsistent,
        hierarchy.leaves_list,
        hierarchy.linkage,
        hierarchy.optimal_leaf_ordering,
    ),
}
_TAKE_A_METRIC = (
    distance.cdist,
    distance.pdist,
    hierarchy.linkage,
    hierarchy.optimal_leaf_ordering,
)

_originals: dict[tuple[ModuleType, str], Callable[..., Any]] = {}
_lock = threading.RLock()
_inside_scipy = ContextVar("inside_scipy", default=False)


class FallbackWarning(UserWarning):
    """Under `patch_scipy`, fastclust rejected a call, and SciPy answered it."""


def _is_plain(argument: Any) -> bool:
    """SciPy ignores masks, keeps long doubles and objects, and answers other arrays in kind."""
    if isinstance(argument, np.ndarray | np.generic):
        return argument.dtype.char not in "gO" and not isinstance(argument, np.ma.MaskedArray)
    foreign = ("__array_namespace__", "__dlpack__", "__dask_graph__")
    return not any(hasattr(type(argument), name) for name in foreign)


def _counts_dice(arguments: tuple[Any, ...]) -> bool:
    """SciPy's dice computes with the values, where ours reads non-zero as true."""
    names = [a.lower() for a in arguments if isinstance(a, str)]
    return "dice" in names and not all(
        np.isin(a, (0, 1)).all() for a in arguments if np.ndim(a) == 2
    )


def _has_nan(argument: Any) -> bool:
    """Under some metrics SciPy skips a NaN, or counts it as true, where ours gives NaN."""
    array = np.asarray(argument)
    return array.ndim == 2 and array.dtype.kind == "f" and bool(np.isnan(array.min(initial=0)))


def _covers(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bool:
    """Return whether ours answers this call as SciPy's callers expect."""
    if not all(map(_is_plain, arguments)):
        return False
    if function not in _TAKE_A_METRIC:
        return True
    frames = [*filter(_containers.is_frame, arguments)]
    if any(_containers.are_reordered(frames[0], frame) for frame in frames[1:]):
        return False  # SciPy matches columns by position
    has_own_metric = any(map(callable, arguments))  # which has no speed to gain
    return not (has_own_metric or _counts_dice(arguments) or any(map(_has_nan, arguments)))


def _route(ours: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def routed(*args: Any, **kwargs: Any) -> Any:
        reason = None
        if _originals and not _inside_scipy.get():
            try:
                if _covers(ours, (*args, *kwargs.values())):
                    return ours(*args, **kwargs)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                reason = str(error)
        token = _inside_scipy.set(True)
        try:
            result = original(*args, **kwargs)
        finally:
            _inside_scipy.reset(token)
        if reason is not None:
            message = f"fastclust left this call of {ours.__name__} to SciPy: {reason}"
            warnings.warn(message, FallbackWarning, stacklevel=2)
        return result

    return routed


def _replace(public: ModuleType, ours: Callable[..., Any]) -> None:
    """Also replace the name where it is defined, since SciPy's own calls and pickle look there."""
    original = getattr(public, ours.__name__)
    routed = _route(ours, original)
    for module in (public, sys.modules[original.__module__]):
        _originals[module, ours.__name__] = original
        setattr(module, ours.__name__, routed)


def patch_scipy() -> AbstractContextManager[object]:
    """Route SciPy's distance and hierarchy functions to fastclust, in the whole process.

    A call that SciPy accepts keeps working: if fastclust rejects it, SciPy answers, and a
    `FallbackWarning` gives the reason. A name imported from SciPy earlier, with ``from ...
    import``, is not affected.

    Returns
    -------
    context manager
        The patch is already in force. Leaving a ``with`` block undoes it, unless it was in
        force before this call.
    """
    modules = {require(name, "scipy"): functions for name, functions in _ROUTES.items()}
    undo = ExitStack()
    with _lock:
        if not _originals:
            for module, functions in modules.items():
                for ours in functions:
                    _replace(module, ours)
            undo.callback(unpatch_scipy)
    return undo


def unpatch_scipy() -> None:
    """Undo `patch_scipy`, also for names that were imported while it was in force."""
    with _lock:
        while _originals:
            (module, name), original = _originals.popitem()
            setattr(module, name, original)

"""Reports a mistake in the terms of the user's own call: its function, keywords and line."""

import difflib
import functools
import inspect
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_MAY_WARN = ContextVar("may_warn", default=True)

# What other libraries call our arguments, where the spelling gives no clue.
_SYNONYMS = {
    "n_threads": ("n_jobs", "workers", "num_threads", "threads"),
    "random_state": ("seed", "rng", "random_seed"),
    "n_clusters": ("k", "n_components", "num_clusters"),
    "metric": ("affinity", "distance", "dist"),
    "method": ("linkage", "algorithm"),
    "progress": ("verbose",),
    "height": ("h", "t", "threshold", "distance_threshold"),
    "n_init": ("nstart",),
    "sample_weight": ("weight", "weights"),
    "w": ("weight", "weights"),
}


def nearest(name: str, known: Sequence[str]) -> str:
    """Return a sentence that suggests the nearest of the known names, if any is near."""
    matches = [ours for ours, theirs in _SYNONYMS.items() if name in theirs and ours in known]
    matches = matches or difflib.get_close_matches(name, known, 1)
    return f" Did you mean {matches[0]!r}?" if matches else ""


def _our_frames() -> list[FrameType]:
    """List the calls from here out to the one that the user made."""
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith("fastclust."):
        frames.append(frame)
        frame = frame.f_back
    return frames


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    if _MAY_WARN.get():
        warnings.warn(message, category, stacklevel=len(_our_frames()) + 1)


@contextmanager
def no_warnings() -> Iterator[None]:
    """Silence `warn` in this thread alone, which `warnings.catch_warnings` cannot do."""
    token = _MAY_WARN.set(False)
    try:
        yield
    finally:
        _MAY_WARN.reset(token)


def unknown_keyword(
    keyword: str, known: Iterable[str], note: str = "", function: str = "the function"
) -> TypeError:
    """Blame the outermost public function that passed the keyword on, or else `function`."""
    names = list(known)
    for frame in _our_frames():
        code = frame.f_code
        if code.co_flags & inspect.CO_VARKEYWORDS and code.co_name in frame.f_globals:
            function = code.co_name
            names += code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return TypeError(
        f"{function}() got an unexpected keyword argument {keyword!r}."
        f"{nearest(keyword, names)}{note}"
    )


def suggests_keywords(
    function: Callable[_Arguments, _Result],
) -> Callable[_Arguments, _Result]:
    """Decorate a public function that has no ``**metric_kw``."""

    @functools.wraps(function)
    def checked(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return function(*args, **kwargs)
        except TypeError:
            known = [*inspect.signature(function).parameters]
            for keyword in kwargs:
                if keyword not in known:
                    raise unknown_keyword(keyword, known, function=function.__name__) from None
            raise

    return checked

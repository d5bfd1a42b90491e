"""A Dask array as blocks of whole rows, and tasks over them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import dask
import dask.array as da
import numpy as np

from fastclust import _input, _table
from fastclust._types import Data

DaskArray: TypeAlias = Any
Task: TypeAlias = Any  # a dask.delayed value

FAN_IN = 16


def task(function: Callable[..., Any], *arguments: Any) -> Task:
    return dask.delayed(function, pure=False)(*arguments)


def constant(value: Any) -> Task:
    """Put a value in the graph once, however many tasks use it."""
    return dask.delayed(value, traverse=False, pure=False)


def fold(combine: Callable[[list[Any]], Any], parts: Sequence[Task]) -> list[Task]:
    """Combine neighbours on the workers until few parts are left."""
    parts = list(parts)
    while len(parts) > FAN_IN:
        parts = [task(combine, parts[at : at + FAN_IN]) for at in range(0, len(parts), FAN_IN)]
    return parts


def gather(combine: Callable[[list[Any]], Any], parts: Sequence[Task]) -> Any:
    return combine(list(dask.compute(*fold(combine, parts), optimize_graph=False)))


def as_dask(data: Data) -> DaskArray:
    if hasattr(data, "to_dask_array"):
        return data.to_dask_array(lengths=True)
    if not isinstance(data, da.Array):
        return da.from_array(_input.real_array(data), name=False)
    return data if all(size == size for size in data.shape) else data[:].compute_chunk_sizes()


def row_array(data: Data) -> DaskArray:
    """Return a real array whose blocks hold whole rows, and at least one if there are any."""
    array = as_dask(data)
    _table.require_two_axes(array)
    if array.dtype.kind == "c":
        raise _table.complex_error("the input")
    if array.dtype.kind not in "biuf":
        raise ValueError(f"a Dask array must hold numbers or Booleans, not {array.dtype}")
    if isinstance(da.utils.meta_from_array(array), np.ma.MaskedArray):
        array = da.ma.filled(array.astype(np.float64), np.nan)
    return array.rechunk((tuple(filter(None, array.chunks[0])) or (0,), -1))


class Blocks:
    def __init__(self, data: Data) -> None:
        self.array = row_array(data)
        self.n, self.d = self.array.shape
        self.parts: list[Task] = self.array.to_delayed().ravel().tolist()
        edges = accumulate(self.array.chunks[0], initial=0)
        self.spans = [slice(*pair) for pair in pairwise(edges)]

    def __iter__(self) -> Iterator[tuple[Task, slice]]:
        return zip(self.parts, self.spans, strict=True)


@contextmanager
def counting_from(*spans: slice) -> Iterator[None]:
    """Say which rows of the whole array an error's row numbers refer to."""
    try:
        yield
    except ValueError as error:
        where = " and then ".join(f"X[{span.start}:{span.stop}]" for span in spans)
        raise ValueError(f"counting rows within {where}: {error}") from None

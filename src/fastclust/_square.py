"""Square matrices of distances: telling them from observations, and reading them."""

from typing import Any, Literal

import numpy as np

from fastclust import _calls, _containers, _input, _sparse, _table, _text
from fastclust._bindings import core
from fastclust._types import Array, Data

NOISE = 1e-3  # of the largest distance: a diagonal entry within this is 0
PRECOMPUTED = 'pass metric="precomputed"'
ELSEWHERE = 'pass it to pam, linkage or silhouette with metric="precomputed"'


def _split_labels(frame: Data) -> tuple[Data, list[str], list[str]]:
    """Return a saved matrix's values, and the names of its rows, if any, and of its columns."""
    header = [str(name).strip() for name in _containers.column_names(frame) or ()]
    if len(header) == len(frame) + 1 > 1:
        wrapped = _containers.as_frame(frame)
        first = wrapped[:, 0].to_list()
        listed = [str(name).strip() for name in first]
        if _text.has_text(first) or sorted(listed) == sorted(header[1:]):
            return wrapped[:, 1:].to_native(), listed, header[1:]
    return frame, [*map(str, frame.index)] if _containers.is_pandas(frame) else [], header


def point_names(data: Data) -> list[Any] | None:
    if _containers.column_names(data) is None:
        return None
    _, rows, columns = _split_labels(data)
    return rows if sorted(rows) == sorted(columns) else columns


def _names_the_rows(column: _table.Column) -> bool:
    is_text = _text.has_text(_text.as_numbers(column).levels)
    return is_text and not _text.misreading(column)


def as_matrix(data: Data) -> Array:
    """Read what is known to be distances. Text may hold numbers, and names may set the order."""
    _containers.require_readable(data, is_graph=True)
    rows: list[str] = []
    columns: list[str] = []
    if _containers.column_names(data) is not None:
        data, rows, columns = _split_labels(data)
    matrix = _input.plain_array(data)
    if matrix is None and _input.is_flat(data):
        return _input.real_array(data)
    if matrix is None:
        table = _table.read_table(data)
        if len(columns) > 1 and _names_the_rows(table.columns[0]):
            raise _input.NotNumbersError(
                f"precomputed distances must be square, but beside the names in column "
                f"{columns[0]!r} there are {table.n_rows} rows and {len(columns) - 1} columns; "
                "look for an empty or extra row or column"
            )
        matrix = _input.stack_numbers([*map(_text.as_numbers, table.columns)], table.n_rows)
    is_reordered = rows != columns and sorted(rows) == sorted(set(columns))
    if is_reordered and not _is_hollow(matrix):
        return matrix[:, _table.column_order(columns, rows)]
    return matrix


def to_points(new: Data, n: int, names: list[str] | None) -> Array:
    """Read the distances from new rows to n points. Columns with the points' names are matched."""
    _containers.reject_sparse(new, is_graph=True)
    distances = _input.real_matrix(new)
    if distances.shape[1] != n:
        raise ValueError(
            f"the data are distances, so each new row or query must hold its distances to the "
            f"{n} training rows, but got shape {distances.shape}"
        )
    columns = [str(name).strip() for name in _containers.column_names(new) or ()]
    if names and names != columns and sorted(set(names)) == sorted(columns):
        return distances[:, _table.column_order(columns, names)]
    return distances


def _largest(matrix: Array) -> float:
    largest = float(np.fmax.reduce(matrix, axis=None, initial=0))
    return largest if largest < np.inf else float(matrix[np.isfinite(matrix)].max(initial=0))


def _is_hollow(square: Array) -> bool:
    noise = np.fmax.reduce(np.abs(square.diagonal().astype(float)), initial=0)
    # The first row's largest entry nearly always settles it, and saves a pass.
    return bool(noise <= NOISE * _largest(square[0]) or noise <= NOISE * _largest(square))


def _lone_triangle(square: Array, filler: Literal["nan", "zero"]) -> Array | None:
    """If one triangle is all filler, return a view in which the other is the upper one."""

    def is_filler(values: Array) -> bool:
        return bool(np.isnan(values).all() if filler == "nan" else not values.any())

    for view in (square, square.T):
        rows = range(len(view))
        if all(is_filler(view[i, :i]) for i in rows):
            return None if all(is_filler(view[i, i + 1 :]) for i in rows) else view
    return None


def find_asymmetry(
    job: core.Job, square: Array, tolerance: float | None = None
) -> tuple[int, int] | None:
    """Return a pair at which the matrix is not symmetric, or else one where it is not hollow."""
    square = _input.native(job, square, keep_float32=True)
    if tolerance is None:
        tolerance = 1e-6 if square.dtype == _input.FLOAT32 else 1e-12
    return core.find_asymmetry(job, core.stored(square, len(square)), tolerance)


def _as_square(data: Data) -> Array | None:
    """Return the numbers of a square of two or more rows, or None for any other input."""
    if _containers.is_frame(data):
        n_rows, n_columns = data.shape
        if n_columns not in (1, n_rows, n_rows + 1):  # of vectors; bare; with names
            return None
    elif isinstance(data, np.ndarray) and data.shape != data.shape[::-1]:
        return None
    try:
        square = as_matrix(data)
    except _input.NotNumbersError:
        return None
    return square if square.ndim == 2 and square.shape[0] == square.shape[1] > 1 else None


def looks_like_distances(data: Data) -> bool:
    square = _as_square(data)
    return square is not None and _are_distances(square)


def _are_similarities(square: Array) -> bool:
    """Whether 1 - square looks like distances. An identity matrix is likelier to be rows."""
    if len(square) < 3 or not np.allclose(square.diagonal(), 1, rtol=0, atol=NOISE):
        return False
    if np.count_nonzero(square) == len(square):
        return False
    _input.reserve(square.size, 2)
    return _are_distances(np.subtract(1, square, dtype=np.float64))


def _are_distances(square: Array) -> bool:
    if not _is_hollow(square):
        return False
    largest = _largest(square)
    if largest == 0 or np.fmin.reduce(square, axis=None) < -NOISE * largest:
        return False
    if len(square) > 2:  # two points such as (0, 0) and (1, 0) are no triangle
        n_filled = np.count_nonzero(square > NOISE * largest)
        for filler in ("nan", "zero"):
            if _lone_triangle(square, filler) is not None:
                return bool(filler == "nan" or 4 * n_filled > square.size - len(square))
    with core.Job() as job:
        pair = find_asymmetry(job, square, NOISE)
    return pair is None or pair[0] == pair[1]


def _refuse_graph(data: Data) -> None:
    if len(data.shape) != 2 or data.shape[0] != data.shape[1] or data.shape[0] < 2:
        return
    matrix = _sparse.canonical(data)
    if matrix.nnz and np.abs(matrix.diagonal()).max() <= NOISE * _largest(matrix.data):
        raise ValueError(
            "the input looks like a sparse graph of distances. If it is one, pass it to single "
            'linkage, dbscan or hdbscan with metric="precomputed"; if its rows are observations, '
            'pass metric="euclidean"'
        )


def refuse(data: Data, if_distances: str = ELSEWHERE) -> None:
    """Call this where no metric was named. `if_distances` says what to do with distances."""
    if type(data) is np.ndarray and data.ndim == 2 and len(data) != data.shape[1]:
        return
    if _sparse.is_sparse(data):
        _refuse_graph(data)
        return
    _containers.require_readable(data)
    square = _as_square(data)
    if square is None:
        return
    if _are_distances(square):
        raise ValueError(
            f"the input looks like a square distance matrix. If it is one, {if_distances}; "
            'if its rows are observations, pass metric="euclidean"'
        )
    # To cluster the rows of a correlation matrix is common and sound, so this is no error.
    if _are_similarities(square):
        _calls.warn(
            "the input looks like a matrix of similarities, but its rows are read as "
            'observations. If that is meant, pass metric="euclidean"; if not, 1 - X is the '
            f"matrix of distances: {if_distances}"
        )


def _symmetry_error(square: Array, pair: tuple[int, int]) -> ValueError:
    i, j = pair
    if i == j:
        message = f"the diagonal must be zero, but entry {pair} is {square[i, i]}"
        is_largest = square.diagonal() >= (1 - NOISE) * np.fmax.reduce(square, axis=1)
        if is_largest.all() and np.isfinite(square[i, i]):
            top = "1" if np.allclose(square.diagonal(), 1, NOISE) else "D.max()"
            return ValueError(f"{message}, so these look like similarities; pass {top} - D")
        return ValueError(f"{message}; if these are distances, use np.fill_diagonal(D, 0)")
    message = (
        f"the matrix must be symmetric, but entry {pair} is {square[i, j]} "
        f"and entry {j, i} is {square[j, i]}"
    )
    if _lone_triangle(square, "zero") is not None:
        return ValueError(f"{message}. One triangle is all zeros; to mirror it, pass D + D.T")
    if np.isnan([square[i, j], square[j, i]]).any():
        return ValueError(f"{message}; to fill each gap from its mirror, pass np.fmax(D, D.T)")
    return ValueError(f"{message}; to average the two, pass (D + D.T) / 2")


def _checked(job: core.Job, square: Array) -> tuple[Array, bool]:
    """Return a square with the distances above its diagonal, and whether it is all filled."""
    pair = find_asymmetry(job, square)
    if pair is None:
        return square, True
    is_symmetric = pair[0] == pair[1]
    upper = square if is_symmetric else _lone_triangle(square, "nan")
    blanks = np.isnan(square.diagonal())
    if upper is None or (is_symmetric and blanks.any() and not blanks.all()):
        raise _symmetry_error(square, pair)
    if not _is_hollow(square):
        row = int(np.nanargmax(np.abs(square.diagonal())))
        raise _symmetry_error(square, (row, row))
    if upper is not square:
        upper = _input.native(job, upper, keep_float32=True)
    return upper, is_symmetric and not blanks.any()


def condense(job: core.Job, square: Array) -> Array:
    return core.reshape_triangle(job, _checked(job, square)[0], len(square))


def _is_transposed(square: Array) -> bool:
    flags = square.flags
    is_real = square.dtype in (_input.FLOAT64, _input.FLOAT32)
    return is_real and flags.f_contiguous and flags.aligned and len(square) > 1


def read(job: core.Job, data: Data) -> tuple[Array, bool]:
    """Return a condensed vector or a square, as the core reads it, and whether it is a copy."""
    is_ready = core.is_ready(data)
    array = data if is_ready else as_matrix(data)
    if array.ndim == 1:
        vector = array if is_ready else _input.native(job, array, keep_float32=True)
        return vector, vector is not array
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        message = f"precomputed distances must be square, not of shape {array.shape}"
        names = _containers.column_names(data)
        if names and len(names) == len(array) + 1:
            message += f"; if column {names[0]!r} names the rows, drop it"
        raise ValueError(message)

    # A frame's values lie by column, and need no copy if they are exactly symmetric.
    if _is_transposed(array):
        pair = find_asymmetry(job, array.T, 0)
        if pair is None:
            return array.T, False
        array = array.T if pair[0] == pair[1] else array
    square = _input.native(job, array, keep_float32=True)
    try:
        upper, is_whole = _checked(job, square)
    except ValueError as error:
        if _containers.column_names(data) is None:
            raise
        numbers = "np.array(X)" if data.shape == square.shape else "np.array(X)[:, 1:]"
        raise ValueError(f"{error}, where D = {numbers}.astype(float)") from None
    if is_whole:
        return square, square is not array
    return core.reshape_triangle(job, upper, len(upper)), True

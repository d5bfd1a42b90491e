"""Names for the types that signatures share."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Data: TypeAlias = Any  # an array, nested lists or a data frame
Metric: TypeAlias = str | Callable[..., float]
Progress: TypeAlias = bool | Callable[[int, int], object] | None
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None

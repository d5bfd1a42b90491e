"""Names for the types that signatures share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Data: TypeAlias = Any  # an array, nested lists or a data frame
Progress: TypeAlias = bool | Callable[[int, int], object] | None
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None

MetricName: TypeAlias = Literal[
    "braycurtis", "canberra", "chebyshev", "cityblock", "correlation", "cosine", "dice",
    "euclidean", "gower", "hamming", "haversine", "hellinger", "jaccard", "jensenshannon",
    "mahalanobis", "manhattan", "matching", "minkowski", "mismatches", "pearson",
    "precomputed", "rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "spearman",
    "sqeuclidean", "tanimoto", "yule",
]  # fmt: skip
Metric: TypeAlias = MetricName | Callable[..., float]
EstimatorMetric: TypeAlias = Metric | Literal["l1", "l2"]
KMeansMetric: TypeAlias = Literal["euclidean", "cosine"]
LinkageMethod: TypeAlias = Literal[
    "single", "complete", "average", "weighted", "ward", "centroid", "median"
]
MedoidMethod: TypeAlias = Literal["pam", "fasterpam", "clara"]
Selection: TypeAlias = Literal["eom", "leaf"]
Criterion: TypeAlias = Literal[
    "inconsistent", "distance", "maxclust", "monocrit", "maxclust_monocrit"
]
Orientation: TypeAlias = Literal["top", "bottom", "left", "right"]
ColumnKind: TypeAlias = Literal["numeric", "nominal", "ordinal", "asymmetric"]
_Declared: TypeAlias = ColumnKind | list[Any] | tuple[Any, ...] | None  # or levels, in order
Kinds: TypeAlias = Mapping[Any, _Declared] | Sequence[_Declared] | None

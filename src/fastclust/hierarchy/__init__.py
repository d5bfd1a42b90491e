from fastclust.hierarchy._linkage import (
    average,
    centroid,
    complete,
    linkage,
    median,
    single,
    ward,
    weighted,
)
from fastclust.hierarchy._rules import LanceWilliams

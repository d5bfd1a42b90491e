from fastclust.hierarchy._cut import cut, cut_tree
from fastclust.hierarchy._fcluster import fcluster, fclusterdata, inconsistent
from fastclust.hierarchy._layout import leaves_list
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
from fastclust.hierarchy._tree import is_valid_linkage

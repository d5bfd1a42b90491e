from fastclust import _runtime
from fastclust._patch import *
from fastclust._runtime import show_config
from fastclust.distance._axioms import check_dissimilarity
from fastclust.distance._groups import group_distances, mahalanobis_scores
from fastclust.distance._pairwise import cdist, pdist, squareform
from fastclust.distance._scale import scale
from fastclust.hierarchy import *
from fastclust.hierarchy._vector import *
from fastclust.partition._kmeans import *
from fastclust.partition._pam import *
from fastclust.validity import *

_runtime.start()

# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
# cython: freethreading_compatible=True, binding=False
"""Checks buffers, releases the GIL, and turns the core's failures into exceptions.

threadpoolctl finds this module by its file name.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

import numpy as np

cnp.import_array()

ctypedef int64_t fc_index

include "buffers.pxi"
include "job.pxi"
include "distance.pxi"
include "neighbors.pxi"
include "hierarchy.pxi"
include "density.pxi"
include "adjacency.pxi"
include "kmeans.pxi"
include "medoids.pxi"
include "validity.pxi"
include "tree.pxi"

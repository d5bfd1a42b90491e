"""A pytest plugin that runs SciPy's own tests under the patch."""

from scipy._lib._array_api import xp_capabilities_table

import fastclust as fc
from fastclust import _patch

fc.patch_scipy()
for (module, name), original in _patch._originals.items():
    if original in xp_capabilities_table:
        xp_capabilities_table[getattr(module, name)] = xp_capabilities_table[original]

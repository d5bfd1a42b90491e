"""A pytest plugin that runs SciPy's own tests under the patch."""

import warnings

import pytest
from scipy._lib._array_api import xp_capabilities_table

import fastclust as fc
from fastclust import _patch

fc.patch_scipy()
for (module, name), original in _patch._originals.items():
    if original in xp_capabilities_table:
        xp_capabilities_table[getattr(module, name)] = xp_capabilities_table[original]


@pytest.fixture(autouse=True)
def no_unexpected_fallback():
    """A test must not pass merely because SciPy answered in our place."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", fc.FallbackWarning)
        for reason in (
            "Unknown Distance Metric: 'test_",
            "looks like a square distance matrix",
        ):
            warnings.filterwarnings("ignore", f".*{reason}", fc.FallbackWarning)
        yield

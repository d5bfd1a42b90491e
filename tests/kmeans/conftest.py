import math

import pytest

from fastclust._bindings import core


@pytest.fixture(params=["exhaustive", "filtered"])
def search(request):
    """Run the test once with each way of finding the nearest centre, whatever the shape."""
    core.handicap_exhaustive(0 if request.param == "exhaustive" else math.inf)
    yield request.param
    core.handicap_exhaustive(1)

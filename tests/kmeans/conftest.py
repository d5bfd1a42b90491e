import pytest

from fastclust._bindings import core


@pytest.fixture(params=["exhaustive", "floats", "bytes", "lanes"])
def search(request):
    """Run the test once with each way of finding the nearest centre, whatever the shape."""
    core.force_kmeans_kernel(request.param)
    yield request.param
    core.force_kmeans_kernel("by cost")

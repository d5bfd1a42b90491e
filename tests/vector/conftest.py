import pytest

from fastclust.hierarchy import _vector


@pytest.fixture(params=["tree", "sweep"])
def route(request, monkeypatch):
    """Run the test once on each search, whether or not it suits the data."""
    monkeypatch.setattr(_vector, "_ROUTE", request.param)
    monkeypatch.setattr(_vector, "_FEW_ROWS", 0)
    return request.param

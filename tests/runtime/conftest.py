import pytest

from engines import forcing
from long_calls import CALLS, FORCED


@pytest.fixture(params=CALLS)
def name(request):
    """Run the test once for each long call, on the engine that it names."""
    with forcing(*FORCED.get(request.param, ())):
        yield request.param

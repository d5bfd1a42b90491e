import pytest
from hypothesis import settings

from fastclust._bindings import core

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

WIDEST = core.active_isa()


@pytest.fixture(params=core.ISAS[: core.ISAS.index(WIDEST) + 1])
def isa(request):
    """Run the test once on each instruction set that this machine has."""
    core.select_isa(request.param)
    yield request.param
    core.select_isa(WIDEST)

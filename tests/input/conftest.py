import dask
import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def _headless_and_in_one_thread():
    plt.switch_backend("agg")
    with dask.config.set(scheduler="synchronous"):
        yield
    plt.close("all")

import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def from_r():
    """What R's clusterboot, clusGap and cmdscale give; see fixtures/make_resampling.R."""
    return json.loads((Path(__file__).parents[1] / "fixtures" / "resampling.json").read_text())

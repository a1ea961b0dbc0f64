import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets that MINIMEMNET_DATA names."""
    if not os.environ.get("MINIMEMNET_DATA"):
        pytest.skip("needs real data: set MINIMEMNET_DATA (see docs/testing.md)")
    return Path(os.environ["MINIMEMNET_DATA"]).resolve()

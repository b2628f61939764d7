import gprd
import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def client():
    with gprd.local() as private:
        yield private


@pytest.fixture
def houses():
    """Prices that follow the size and the district, in a frame with an index of its own."""
    random = np.random.default_rng(0)
    n = 120
    frame = pd.DataFrame(
        {"size": random.uniform(40, 200, n), "district": random.choice(["north", "south, far", "east"], n)},
        index=pd.Index(range(500, 500 + n), name="listing"),
    )
    premium = frame["district"].map({"north": 50, "south, far": 0, "east": 120})
    return frame.assign(price=2 * frame["size"] + premium + random.normal(0, 3, n))

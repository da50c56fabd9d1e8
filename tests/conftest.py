import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real logs, which are not part of the project."""
    if "SKLEARN_KT_DATA" not in os.environ:
        pytest.skip("SKLEARN_KT_DATA does not name a folder of real logs")
    return Path(os.environ["SKLEARN_KT_DATA"])

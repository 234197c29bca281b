import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Tests compile into a folder of their own, which is kept between runs.
os.environ["QUANTIZE_CACHE_DIR"] = str(Path(__file__).parents[1] / ".pytest_cache" / "kernels")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("QUANTIZE_TEST_EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    """Run in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path

import random
from datetime import UTC, datetime, timedelta

import pytest

from roadwatch.demo.fleet import Phone, drive
from roadwatch.demo.streets import build_streets


@pytest.fixture(scope="session")
def trips():
    """200 simulated batches, each a trip."""
    rng, start = random.Random(1), datetime(2026, 9, 1, tzinfo=UTC)
    streets, phone = build_streets(rng, 30), Phone("", True, 0.03)
    return [drive(rng, streets, phone, start + timedelta(hours=hour), 0) for hour in range(200)]

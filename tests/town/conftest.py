import time

import pytest


@pytest.fixture
def later(monkeypatch):
    """Moves the product's clock forward."""
    real, ahead_s = time.time_ns, [0.0]
    monkeypatch.setattr(time, "time_ns", lambda: real() + int(ahead_s[0] * 1e9))

    def move(minutes=0, hours=0):
        ahead_s[0] += 60 * minutes + 3600 * hours

    return move

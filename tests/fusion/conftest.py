import pytest

from tests.support.street import Office


@pytest.fixture
def office(sqlite_town):
    """On SQLite alone, for rules of the model. Whatever rests on SQL takes `town`."""
    return Office(sqlite_town)

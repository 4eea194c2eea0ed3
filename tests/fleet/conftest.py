import pytest

from tests.fleet.support import Fleet


@pytest.fixture
def fleet(new_location, clock):
    with Fleet(new_location, clock) as made:
        yield made


@pytest.fixture
def either_fleet(new_location, clock, backend):
    """With central on each database in turn."""
    with Fleet(new_location, clock, backend) as made:
        yield made

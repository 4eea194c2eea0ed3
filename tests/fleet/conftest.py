import pytest

from tests.fleet import released
from tests.fleet.released import Released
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


@pytest.fixture(scope="session")
def release_environment(tmp_path_factory):
    return released.extract(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def _release_host(release_environment):
    with released.hosting(release_environment) as host:
        yield host


@pytest.fixture
def release(_release_host, new_location, clock):
    """Makes a store of the first release."""
    return lambda backend="sqlite", clock=clock: Released(_release_host, new_location(backend, migrated=False), clock)

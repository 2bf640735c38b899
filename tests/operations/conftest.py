import pytest

from foldwise.cli.schema import prepare_database
from foldwise.settings import Settings
from foldwise.store.database import Database
from foldwise.store.sources import add_builtins
from tests.harness.stacks import Embedded


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """Migrated, and with no service on it."""
    url = request.getfixturevalue("team").postgres.new_database() if request.param == "postgresql" else None
    settings = Settings(data_dir=tmp_path, database_url=url)
    prepare_database(settings)
    database = Database(settings)
    add_builtins(database)
    yield database
    database.engine.dispose()


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    """A module's own service, with little room for waiting."""
    room = {"max_waiting_requests": 4, "max_queued_experiments": 2}
    with Embedded(tmp_path_factory.mktemp("limited"), workers=1, tricks=True, **room) as stack:
        yield stack

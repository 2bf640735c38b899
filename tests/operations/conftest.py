import pytest

from foldwise.cli.schema import prepare_database
from foldwise.settings import Settings
from foldwise.store.database import Database


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """Migrated, and with no service on it."""
    url = request.getfixturevalue("team").postgres.new_database() if request.param == "postgresql" else None
    settings = Settings(data_dir=tmp_path, database_url=url)
    prepare_database(settings)
    database = Database(settings)
    yield database
    database.engine.dispose()

"""A read has no snapshot, so a deletion can fall between two of its queries."""

from itertools import count

import pytest
from sqlalchemy import event
from starlette.datastructures import URL

from foldwise.api.tables import page_of
from foldwise.refusal import Refusal
from foldwise.store.database import Database


@pytest.mark.parametrize("query", [2, 3, 4])
@pytest.mark.parametrize("table", ["predictions", "curves"])
def test_a_page_that_a_deletion_cuts_short_is_a_404(embedded, api, table, query):
    experiment = api.run({"datasets": ["iris"], "splits": ["holdout"], "models": ["naive_bayes"]})
    database, queries = Database(embedded.settings()), count(1)

    @event.listens_for(database.engine, "before_cursor_execute")
    def delete_meanwhile(*_):
        if next(queries) == query:
            assert api.delete(experiment.url).status_code == 204

    with pytest.raises(Refusal, match="There is no experiment"):
        page_of(database, experiment["id"], table, {}, URL("/"), "/")
    database.engine.dispose()

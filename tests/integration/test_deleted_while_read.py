"""A read has no snapshot, so a deletion can fall between two of its queries."""

from dataclasses import replace
from itertools import count

import pytest
from sqlalchemy import event
from starlette.datastructures import URL

from foldwise.api.paging import read_result_page
from foldwise.planning.plan import make_plan
from foldwise.refusal import Refusal
from foldwise.settings import Limits
from foldwise.spec.experiment import Spec
from foldwise.store import datasets
from foldwise.store.database import Database
from foldwise.store.sources import open_source
from tests.oracle.tables import mixed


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
        read_result_page(database, experiment["id"], table, {}, URL("/"), "/")
    database.engine.dispose()


@pytest.mark.parametrize("reads", range(3))
def test_a_dataset_that_is_deleted_during_planning_is_a_409(embedded, api, reads):
    frame = mixed(seed=100 + reads)
    dataset = {"id": api.upload(frame)["id"], "segments": ["colour"]}
    database, count_reads = Database(embedded.settings()), count()

    def find(dataset_id, pointer):
        def read(names):
            if next(count_reads) == reads:
                assert api.delete(f"/v1/datasets/{dataset_id}").status_code == 204
            return open_source(database, stored).read(names)

        with database.read() as connection:
            stored = datasets.get(connection, dataset_id)
        return replace(open_source(database, stored), read=read)

    with pytest.raises(Refusal, match="deleted just now") as raised:
        make_plan(
            Spec.model_validate({"datasets": [dataset], "models": ["lda"]}), find, Limits(), dry_run=True
        )
    assert raised.value.status == 409
    database.engine.dispose()

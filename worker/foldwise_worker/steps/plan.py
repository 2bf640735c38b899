"""The step that plans an unfinished experiment afresh after an upgrade."""

from functools import partial

import orjson

from foldwise.planning.plan import make_plan
from foldwise.spec.experiment import Spec
from foldwise.store import results
from foldwise.store.sources import find_source
from foldwise_worker.steps.context import StepContext


def plan(context: StepContext) -> None:
    database = context.workspace.database
    with database.read() as connection:
        spec = Spec.model_validate(orjson.loads(results.get_spec(connection, context.experiment)))
    context.results.planned = make_plan(spec, partial(find_source, database), context.workspace.limits)

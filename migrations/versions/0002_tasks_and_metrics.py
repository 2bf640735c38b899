"""Jobs name their task, model and search; metrics leave the job; a note of an upload stays with its column."""

import json
import re
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_BATCH = 500
_QUOTED = r'"(?:\\.|[^"\\])*"'
_ABOUT_COLUMNS = re.compile(
    rf"Columns? (?P<names>(?:{_QUOTED}(?:, )?)+)(?: and \d+ more)?: (?P<text>.*)", re.DOTALL
)
# Parts of the notes of 0.1.0 that say that a column may be misread.
_DOUBTS = ("read as a category, because", "became missing", "look alike")


def upgrade() -> None:
    # Unfinished cells are planned afresh, so they need no rounds.
    op.drop_column("cells", "searches_per_fold")
    op.add_column("cells", sa.Column("search_rounds", sa.JSON()))
    op.add_column("cells", sa.Column("metrics", sa.JSON()))
    op.add_column("cells", sa.Column("rescores", _SERIAL))
    op.add_column("experiments", sa.Column("metrics", sa.JSON()))
    # A baseline was a dummy, and may share its cell with a model of that kind.
    of_models = set(op.get_bind().scalars(sa.text("SELECT cell FROM links WHERE NOT is_baseline")))
    of_baselines = set(op.get_bind().scalars(sa.text("SELECT cell FROM links WHERE is_baseline"))) - of_models
    _rewrite("cells", "job", lambda number, job: _convert_job(job, number in of_baselines))
    _rewrite("experiments", "spec", lambda _, spec: {"metrics": spec["metrics"]})
    _rewrite("datasets", "description", lambda _, description: _attach_notes(description))


def _rewrite(name: str, source: str, convert: Callable[[int, Any], dict[str, Any]]) -> None:
    """Update each row of a table with what `convert` makes of the JSON in its column `source`."""
    table = sa.table(name, sa.column("number"), sa.column(source), sa.column("metrics", sa.JSON()))
    connection, last = op.get_bind(), 0
    ordered = sa.select(table.c.number, table.c[source]).order_by(table.c.number).limit(_BATCH)
    while rows := connection.execute(ordered.where(table.c.number > last)).all():
        changes = [{"own": number, **convert(number, json.loads(text))} for number, text in rows]
        connection.execute(table.update().where(table.c.number == sa.bindparam("own")), changes)
        last = rows[-1].number


def _convert_job(old: dict[str, Any], is_baseline: bool) -> dict[str, Any]:
    model, scoring = old["setup"], old["scoring"]
    if external := model.pop("external"):
        field = "score_column" if external["holds_scores"] else "prediction_column"
        model |= {"kind": "external", "settings": {field: external["column"]}}
    elif is_baseline:
        model |= {"kind": "baseline", "settings": {}}
    job = {
        **{name: old[name] for name in ("data", "split", "basis", "versions")},
        "task": {
            "kind": "classification",
            **{name: scoring[name] for name in ("classes", "positive", "costs")},
        },
        "model": model | {"scores": scoring["scores"]},
        "search": old["tuning"] and {"kind": "grid", **old["tuning"]},
        "train_scores": scoring["train_scores"],
    }
    return {"job": json.dumps(job), "metrics": scoring["metrics"]}


def _attach_notes(description: dict[str, Any]) -> dict[str, Any]:
    """A note began with the quoted names of its columns: `Columns "a", "b": …`."""
    by_name = {column["name"]: column | {"notes": []} for column in description["columns"]}
    for note in description["notes"]:
        if found := _ABOUT_COLUMNS.fullmatch(note):
            for name in re.findall(_QUOTED, found["names"]):
                if column := by_name.get(json.loads(name)):
                    is_doubt = any(words in found["text"] for words in _DOUBTS)
                    column["notes"].append({"text": found["text"], "is_doubt": is_doubt})
    return {"description": json.dumps(description | {"columns": list(by_name.values()), "sparse": False})}

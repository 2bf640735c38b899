"""Jobs name their task, model and search; metrics leave the job; a note of an upload stays with its column.

A comparison has two more numbers, and an analysis keeps the words that describe its methods.
"""

import json
import math
import re
import struct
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
# The bytes of a packed comparison of 0.1.0, and those up to the end of its numbers.
_PAIR_BYTES, _NUMBERS_END = 82, 80
_INTERVALS = {
    "corrected_t": "Nadeau and Bengio's corrected t",
    "wilson": "Wilson's method",
    "wilson_halved": "Wilson's method on half the rows",
    "bootstrap": "a bootstrap of rows",
    "group_bootstrap": "a bootstrap of groups",
}
_TESTS = {
    "corrected_t": "the corrected t-test",
    "mcnemar": "McNemar's exact test",
    "mcnemar_halved": "McNemar's test on halved counts",
    "paired_bootstrap": "a paired bootstrap",
    "paired_group_bootstrap": "a paired bootstrap of groups",
}


def upgrade() -> None:
    _extend_scheduling()
    # Unfinished cells are planned afresh, so they need no rounds.
    op.drop_column("cells", "searches_per_fold")
    op.add_column("cells", sa.Column("search_rounds", sa.JSON()))
    op.add_column("cells", sa.Column("metrics", sa.JSON()))
    op.add_column("cells", sa.Column("rescores", _SERIAL))
    op.add_column("experiments", sa.Column("metrics", sa.JSON()))
    op.add_column("experiments", sa.Column("relations_checked", sa.Boolean()))
    # A baseline was a dummy, and may share its cell with a model of that kind.
    of_models = set(op.get_bind().scalars(sa.text("SELECT cell FROM links WHERE NOT is_baseline")))
    of_baselines = set(op.get_bind().scalars(sa.text("SELECT cell FROM links WHERE is_baseline"))) - of_models
    _rewrite("cells", "job", lambda number, job: _convert_job(job, number in of_baselines))
    _rewrite("experiments", "spec", lambda _, spec: {"metrics": spec["metrics"]})
    _rewrite("datasets", "description", lambda _, description: _attach_notes(description))
    _record_targets()
    op.execute("UPDATE experiments SET request_sha256 = NULL")
    op.add_column("experiments", sa.Column("methods", sa.JSON()))
    experiments = sa.table("experiments", sa.column("number"), sa.column("methods", sa.JSON()))
    analysed = sa.text("SELECT number, metric FROM experiments WHERE conclusion IS NOT NULL")
    for number, metric in op.get_bind().execute(analysed).all():
        _widen_comparisons(number)
        methods = _describe_methods(number, metric)
        op.get_bind().execute(
            experiments.update().where(experiments.c.number == number).values(methods=methods)
        )


def _extend_scheduling() -> None:
    op.add_column("cells", sa.Column("tier", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("units", sa.Column("by_spare", sa.Boolean()))
    op.add_column("turns", sa.Column("needs", sa.Text(), nullable=False, server_default="{}"))
    op.add_column("workers", sa.Column("versions", sa.JSON()))
    op.create_table(
        "mismatches",
        sa.Column("worker", sa.Text(), primary_key=True),
        sa.Column("needs", sa.Text(), primary_key=True),
        sa.Column("difference", sa.Text(), nullable=False),
    )


def _rewrite(name: str, source: str, convert: Callable[[int, Any], dict[str, Any]]) -> None:
    """Update each row of a table with what `convert` makes of the JSON in its column `source`."""
    table = sa.table(name, sa.column("number"), sa.column(source), sa.column("metrics", sa.JSON()))
    connection, last = op.get_bind(), 0
    ordered = sa.select(table.c.number, table.c[source]).order_by(table.c.number).limit(_BATCH)
    while rows := connection.execute(ordered.where(table.c.number > last)).all():
        changes = [{"own": number, **convert(number, json.loads(text))} for number, text in rows]
        connection.execute(table.update().where(table.c.number == sa.bindparam("own")), changes)
        last = rows[-1].number


def _record_targets() -> None:
    op.add_column("uses", sa.Column("target", sa.Text()))
    connection = op.get_bind()
    read = sa.text("SELECT spec FROM experiments WHERE number = :own")
    update = sa.text(
        "UPDATE uses SET target = :target WHERE experiment = :own AND name = :name AND dataset = :id"
    )
    for number in connection.scalars(sa.text("SELECT number FROM experiments")).all():
        datasets = json.loads(connection.execute(read, {"own": number}).scalar_one())["datasets"]
        connection.execute(update, [dataset | {"own": number} for dataset in datasets])


def _convert_job(old: dict[str, Any], is_baseline: bool) -> dict[str, Any]:
    model, scoring = old["setup"], old["scoring"]
    del model["kernel_rows"]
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


def _read_analysis(name: str, experiment: int, *columns: sa.ColumnClause[Any]) -> list[Any]:
    table = sa.table(name, sa.column("experiment"), sa.column("position"), *columns)
    query = sa.select(table).where(table.c.experiment == experiment).order_by(table.c.position)
    return list(op.get_bind().execute(query))


def _widen_comparisons(experiment: int) -> None:
    """Give each packed comparison a null `folds_won` and `corrected_t_p`."""
    nulls = struct.pack("<2d", math.nan, math.nan)
    update = sa.text(
        "UPDATE comparisons SET packed = :packed WHERE experiment = :own AND position = :position"
    )
    for row in _read_analysis("comparisons", experiment, sa.column("packed", sa.LargeBinary())):
        pairs = (row.packed[start : start + _PAIR_BYTES] for start in range(0, len(row.packed), _PAIR_BYTES))
        packed = b"".join(pair[:_NUMBERS_END] + nulls + pair[_NUMBERS_END:] for pair in pairs)
        op.get_bind().execute(update, {"packed": packed, "own": experiment, "position": row.position})


def _describe_methods(experiment: int, metric: str) -> list[str]:
    """Write what the report of 0.1.0 said of an experiment's intervals and verdicts."""
    bounds = (row.bounds for row in _read_analysis("intervals", experiment, sa.column("bounds", sa.JSON())))
    intervals = dict.fromkeys(_INTERVALS[own[metric][2]] for own in bounds if metric in own)
    tests = dict.fromkeys(
        _TESTS[row.method] for row in _read_analysis("comparisons", experiment, sa.column("method"))
    )
    sentences = []
    if intervals:
        sentences.append(f"Intervals are approximate 95% ones, by {' and '.join(intervals)}.")
    if tests:
        sentences.append(
            f"Pairs were compared by {' and '.join(tests)}, with Holm's correction within each dataset and split."
        )
    if _read_analysis("rankings", experiment):
        sentences.append(
            "Over the datasets they were ranked by Friedman's test, and then compared by Wilcoxon's."
        )
    return [" ".join(sentences)] if sentences else []

"""The schema. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

metadata = MetaData(
    naming_convention={"ix": "ix_%(column_0_N_label)s", "uq": "uq_%(table_name)s_%(column_0_name)s"}
)

_Serial = BigInteger().with_variant(Integer, "sqlite")
_Json = JSON(none_as_null=True)


class _UtcDateTime(TypeDecorator[datetime]):
    """A time that is read back in UTC. SQLite stores no time zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def _required(name: str, type_: Any, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


def _key(name: str, type_: Any = Integer) -> Column[Any]:
    return Column(name, type_, primary_key=True, autoincrement=False)


def _parent_key(name: str, target: str) -> Column[Any]:
    return Column(name, _Serial, ForeignKey(target, ondelete="CASCADE"), primary_key=True)


def _numbered_table(name: str, *columns: Any) -> Table:
    """A table whose key is a serial number. None is used twice, so a late write cannot change another row."""
    return Table(
        name, metadata, Column("number", _Serial, primary_key=True), *columns, sqlite_autoincrement=True
    )


def _experiment_table(name: str, *columns: Any) -> Table:
    return Table(name, metadata, _parent_key("experiment", "experiments.number"), *columns)


def _cell_table(name: str, *columns: Any) -> Table:
    return Table(name, metadata, _parent_key("cell", "cells.number"), _key("position"), *columns)


datasets = _numbered_table(
    "datasets",
    _required("id", Text, unique=True),
    _required("name", Text),
    _required("sha256", Text, index=True),
    _required("builtin", Boolean),
    _required("created_at", _UtcDateTime),
    _required("description", Text),
)

# A table's Parquet file, stored once for each content.
chunks = Table("chunks", metadata, _key("sha256", Text), _key("position"), _required("data", LargeBinary))

experiments = _numbered_table(
    "experiments",
    _required("id", Text, unique=True),
    Column("name", Text),
    _required("status", Text),
    Column("error", Text),
    _required("metric", Text),
    Column("metrics", _Json),
    Column(
        "relations_checked", Boolean
    ),  # Planning measured how the rows are related, so the analysis need not.
    _required("fit_timeout_seconds", Double),
    _required("fits", BigInteger),
    _required("fits_done", BigInteger),
    _required("created_at", _UtcDateTime),
    Column("started_at", _UtcDateTime),
    Column("finished_at", _UtcDateTime),
    _required("versions", _Json),
    Column("idempotency_key", Text, unique=True),
    Column("request_sha256", Text),
    _required("spec", Text),
    Column("conclusion", Text),
    Column("main_split", Text),  # The one that the conclusion quotes.
    Column("methods", _Json),  # Paragraphs on how the intervals and verdicts were made.
    Column("passed", Boolean),
    # `question` is a hash of all that the analysis depends on. Experiments with the same one share an analysis,
    # if it `is_whole`: no model was missing.
    _required("question", Text),
    _required("is_whole", Boolean),
    Index(None, "question", "is_whole"),
    Index(None, "status", "number"),
)

tags = _experiment_table("tags", _key("tag", Text), Index(None, "tag", "experiment"))

# Which datasets an experiment uses, and by what name.
uses = _experiment_table(
    "uses",
    _key("name", Text),
    Column("dataset", Text, ForeignKey("datasets.id"), primary_key=True),
    Column("target", Text),  # Null for a test file. Lists show and search it without reading any spec.
    Index(None, "dataset", "experiment"),
    Index(None, "name", "experiment"),
)

findings = _experiment_table(
    "findings",
    _key("position"),
    _required("dataset", Text),
    Column("split", Text),
    Column("model", Text),
    _required("after_fitting", Boolean),
    _required("item", _Json),
)

# Made by the analysis. They depend on the experiment's `metric` and models, so `position` is that of a link.
intervals = _experiment_table("intervals", _key("position"), _required("bounds", _Json))
comparisons = _experiment_table(
    "comparisons", _key("position"), _required("method", Text), _required("packed", LargeBinary)
)

segments = _experiment_table("segments", _key("position"), _required("items", _Json))
requirements = _experiment_table("requirements", _key("position"), _required("items", _Json))

rankings = _experiment_table("rankings", _key("position"), _required("item", _Json))

# Results belong to cells. A cell that has succeeded can be linked to by any number of experiments.
cells = _numbered_table(
    "cells",
    _required("key", Text, index=True),
    _required("status", Text),
    Column("error", Text),
    _required("family", Text),
    _required("tier", Integer, server_default="0"),  # An experiment's lower tiers are fitted first.
    _required("folds", Integer),
    _required("folds_done", Integer),
    _required("fits", Integer),
    _required("fits_done", Integer),
    Column("search_rounds", _Json),
    Column("metrics", _Json),  # Those that its folds and its summary have.
    # A cell with the same key and other metrics, whose predictions it scores instead of fitting. It may be deleted.
    Column("rescores", _Serial),
    Column("summary", _Json),
    _required("job", Text),
)

# An experiment's cells, under the names that its spec gives them.
links = _experiment_table(
    "links",
    _key("position"),
    Column("cell", _Serial, ForeignKey("cells.number"), nullable=False, index=True),
    _required("dataset", Text),
    _required("split", Text),
    _required("model", Text),
    _required("is_baseline", Boolean),
    _required("reused", Boolean),
)

# A diagnostic is a cell too, with a key of its own. `link` is the position of the model that it looks into.
diagnostics = _experiment_table(
    "diagnostics",
    _key("position"),
    Column("cell", _Serial, ForeignKey("cells.number"), nullable=False, index=True),
    _required("kind", Text),
    _required("link", Integer),
    _required("reused", Boolean),
)

# What each step of a diagnostic made.
pieces = _cell_table("pieces", _required("item", _Json), Column("packed", LargeBinary))

# Pictures and reports of an experiment that has ended, kept from their first request.
renderings = _experiment_table("renderings", _key("name", Text), _required("content", LargeBinary))

# In the tables of a cell, `position` counts its folds through all repeats.
folds = _cell_table(
    "folds",
    _required("repeat", Integer),
    _required("fold", Integer),
    _required("n_train", Integer),
    _required("n_test", Integer),
    _required("fit_seconds", Double),
    _required("predict_seconds", Double),
    _required("converged", Boolean),
    _required("params", _Json),
    _required("test", _Json),
    Column("train", _Json),
    _required("undefined", _Json),
)

predictions = _cell_table(
    "predictions",
    _key("chunk"),
    _required("repeat", Integer),
    _required("fold", Integer),
    Column("ids", _Json),
    _required("packed", LargeBinary),
)

candidates = _cell_table("candidates", _key("candidate"), _required("item", _Json))

# Scores on inner folds, kept only until their outer fold has chosen its candidate.
trials = _cell_table("trials", _key("step"), _required("scores", _Json), Column("packed", LargeBinary))

# Here `position` counts classes.
classes = _cell_table("classes", _required("item", _Json))

# Steps `start` to `stop` of some work, leased while `worker` is set.
units = _numbered_table(
    "units",
    Column("experiment", _Serial, ForeignKey("experiments.number", ondelete="CASCADE"), nullable=False),
    _required("kind", Text),
    _required("cells", _Json),
    _required("width", Integer),
    _required("start", BigInteger),
    _required("stop", BigInteger),
    _required("priority", Integer),
    _required("attempt", Integer),
    _required("crashes", Integer),
    _required("careful_until", BigInteger),  # After a crash, steps before this one are claimed singly.
    Column("worker", Text, index=True),
    Column("pid", Integer),
    Column("by_spare", Boolean),  # The process is its worker's spare one, which fills no slot.
    Index(None, "experiment", "priority", "number"),
)

# The scheduler's place in line for each experiment that has not ended, and the seconds that it has had.
turns = _experiment_table(
    "turns",
    _required("turn", Double),
    _required("seconds", Double),
    _required("needs", Text, server_default="{}"),  # The versions that a worker must have, as JSON.
    Index(None, "turn", "experiment"),
)

workers = Table(
    "workers",
    metadata,
    _key("id", Text),
    _required("slots", Integer),
    _required("seen_at", Double),
    Column("versions", _Json),
)

# The `needs` that a worker has found that it does not meet, and what it has instead.
mismatches = Table(
    "mismatches", metadata, _key("worker", Text), _key("needs", Text), _required("difference", Text)
)

# One row, of counts that only grow.
totals = Table("totals", metadata, *(_required(name, BigInteger) for name in ("units", "fits", "retries")))

# A revoked key keeps its row, so that the service stays closed.
keys = _numbered_table(
    "keys",
    _required("name", Text),
    _required("sha256", Text, unique=True),
    _required("read_only", Boolean),
    _required("created_at", _UtcDateTime),
    Column("revoked_at", _UtcDateTime),
)

# A browser that has signed in, by the digest of its cookie.
sessions = Table(
    "sessions",
    metadata,
    _key("sha256", Text),
    Column("key", Text, ForeignKey("keys.sha256"), nullable=False),
    _required("expires_at", _UtcDateTime),
)

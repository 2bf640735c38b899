"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "cells",
        sa.Column("number", _SERIAL, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("folds", sa.Integer(), nullable=False),
        sa.Column("folds_done", sa.Integer(), nullable=False),
        sa.Column("fits", sa.Integer(), nullable=False),
        sa.Column("fits_done", sa.Integer(), nullable=False),
        sa.Column("searches_per_fold", sa.Integer(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=True),
        sa.Column("job", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_cells_key", "cells", ["key"])
    op.create_table(
        "chunks",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", "position"),
    )
    op.create_table(
        "datasets",
        sa.Column("number", _SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("builtin", sa.Boolean(), nullable=False),
        sa.Column("created_at", _MOMENT, nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("id", name="uq_datasets_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_datasets_sha256", "datasets", ["sha256"])
    op.create_table(
        "experiments",
        sa.Column("number", _SERIAL, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("metric", sa.Text(), nullable=False),
        sa.Column("fit_timeout_seconds", sa.Double(), nullable=False),
        sa.Column("fits", sa.BigInteger(), nullable=False),
        sa.Column("fits_done", sa.BigInteger(), nullable=False),
        sa.Column("created_at", _MOMENT, nullable=False),
        sa.Column("started_at", _MOMENT, nullable=True),
        sa.Column("finished_at", _MOMENT, nullable=True),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("request_sha256", sa.Text(), nullable=True),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("conclusion", sa.Text(), nullable=True),
        sa.Column("main_split", sa.Text(), nullable=True),
        sa.Column("passed", sa.Boolean(), nullable=True),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("is_whole", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("id", name="uq_experiments_id"),
        sa.UniqueConstraint("idempotency_key", name="uq_experiments_idempotency_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_experiments_question_experiments_is_whole", "experiments", ["question", "is_whole"])
    op.create_index("ix_experiments_status_experiments_number", "experiments", ["status", "number"])
    op.create_table(
        "keys",
        sa.Column("number", _SERIAL, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("read_only", sa.Boolean(), nullable=False),
        sa.Column("created_at", _MOMENT, nullable=False),
        sa.Column("revoked_at", _MOMENT, nullable=True),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("sha256", name="uq_keys_sha256"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "totals",
        sa.Column("units", sa.BigInteger(), nullable=False),
        sa.Column("fits", sa.BigInteger(), nullable=False),
        sa.Column("retries", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "candidates",
        sa.Column("cell", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("candidate", sa.Integer(), nullable=False),
        sa.Column("item", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cell"], ["cells.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("cell", "position", "candidate"),
    )
    op.create_table(
        "classes",
        sa.Column("cell", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("item", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cell"], ["cells.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("cell", "position"),
    )
    op.create_table(
        "comparisons",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "position"),
    )
    op.create_table(
        "diagnostics",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("cell", _SERIAL, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("link", sa.Integer(), nullable=False),
        sa.Column("reused", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cell"],
            ["cells.number"],
        ),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "position"),
    )
    op.create_index("ix_diagnostics_cell", "diagnostics", ["cell"])
    op.create_table(
        "findings",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("dataset", sa.Text(), nullable=False),
        sa.Column("split", sa.Text(), nullable=True),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("after_fitting", sa.Boolean(), nullable=False),
        sa.Column("item", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "position"),
    )
    op.create_table(
        "folds",
        sa.Column("cell", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("repeat", sa.Integer(), nullable=False),
        sa.Column("fold", sa.Integer(), nullable=False),
        sa.Column("n_train", sa.Integer(), nullable=False),
        sa.Column("n_test", sa.Integer(), nullable=False),
        sa.Column("fit_seconds", sa.Double(), nullable=False),
        sa.Column("predict_seconds", sa.Double(), nullable=False),
        sa.Column("converged", sa.Boolean(), nullable=False),
        sa.Column("params", sa.JSON(), nullable=False),
        sa.Column("test", sa.JSON(), nullable=False),
        sa.Column("train", sa.JSON(), nullable=True),
        sa.Column("undefined", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cell"], ["cells.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("cell", "position"),
    )
    op.create_table(
        "intervals",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("bounds", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "position"),
    )
    op.create_table(
        "links",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("cell", _SERIAL, nullable=False),
        sa.Column("dataset", sa.Text(), nullable=False),
        sa.Column("split", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("is_baseline", sa.Boolean(), nullable=False),
        sa.Column("reused", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["cell"],
            ["cells.number"],
        ),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "position"),
    )
    op.create_index("ix_links_cell", "links", ["cell"])
    op.create_table(
        "pieces",
        sa.Column("cell", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("item", sa.JSON(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["cell"], ["cells.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("cell", "position"),
    )
    op.create_table(
        "predictions",
        sa.Column("cell", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("chunk", sa.Integer(), nullable=False),
        sa.Column("repeat", sa.Integer(), nullable=False),
        sa.Column("fold", sa.Integer(), nullable=False),
        sa.Column("ids", sa.JSON(), nullable=True),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["cell"], ["cells.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("cell", "position", "chunk"),
    )
    op.create_table(
        "rankings",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("item", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "position"),
    )
    op.create_table(
        "renderings",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "name"),
    )
    op.create_table(
        "requirements",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("items", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "position"),
    )
    op.create_table(
        "segments",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("items", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "position"),
    )
    op.create_table(
        "sessions",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("expires_at", _MOMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["key"],
            ["keys.sha256"],
        ),
        sa.PrimaryKeyConstraint("sha256"),
    )
    op.create_table(
        "tags",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "tag"),
    )
    op.create_index("ix_tags_tag_tags_experiment", "tags", ["tag", "experiment"])
    op.create_table(
        "trials",
        sa.Column("cell", _SERIAL, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("step", sa.Integer(), nullable=False),
        sa.Column("scores", sa.JSON(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["cell"], ["cells.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("cell", "position", "step"),
    )
    op.create_table(
        "turns",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("turn", sa.Double(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment"),
    )
    op.create_index("ix_turns_turn_turns_experiment", "turns", ["turn", "experiment"])
    op.create_table(
        "units",
        sa.Column("number", _SERIAL, nullable=False),
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("cells", sa.JSON(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("start", sa.BigInteger(), nullable=False),
        sa.Column("stop", sa.BigInteger(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("crashes", sa.Integer(), nullable=False),
        sa.Column("careful_until", sa.BigInteger(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("pid", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("number"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_units_experiment_units_priority_units_number", "units", ["experiment", "priority", "number"]
    )
    op.create_index("ix_units_worker", "units", ["worker"])
    op.create_table(
        "uses",
        sa.Column("experiment", _SERIAL, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("dataset", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset"],
            ["datasets.id"],
        ),
        sa.ForeignKeyConstraint(["experiment"], ["experiments.number"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("experiment", "name", "dataset"),
    )
    op.create_index("ix_uses_dataset_uses_experiment", "uses", ["dataset", "experiment"])
    op.create_index("ix_uses_name_uses_experiment", "uses", ["name", "experiment"])

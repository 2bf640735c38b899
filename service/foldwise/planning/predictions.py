"""Plans the kind `predictions`, and checks that its table answers for exactly the held-out rows."""

from collections.abc import Sequence
from functools import partial

from foldwise.evaluation.data.source import Source
from foldwise.evaluation.job import ModelConfig
from foldwise.evaluation.prediction_table import PredictionTable, read_prediction_table
from foldwise.planning.models import ModelPlan
from foldwise.planning.splits import SplitPlan
from foldwise.refusal import Refusal, collect, quote, refusing_at


def configure_for_split(model: ModelPlan, split: SplitPlan) -> ModelConfig:
    """The model with the lines of its table that belong to a split, and with the kind of their scores."""
    if model.table is None:
        return model.config
    settings = model.config.settings | {"chosen": _choose_lines(model.table, split)}
    try:
        scores = _read(model.table, split).score_kind
    except Refusal as refusal:
        if not refusal.faults:
            raise
        # These folds may yet be replaced. `check_prediction_tables` refuses the table on the final ones.
        scores = "probability"
    return model.config.model_copy(update={"settings": settings, "scores": scores})


def check_prediction_tables(models: Sequence[ModelPlan], splits: Sequence[SplitPlan]) -> None:
    """Refuse a table that does not cover its folds. They must be the final ones, after related rows are kept apart."""
    collect(partial(_check_table, model, model.table, splits) for model in models if model.table)


def _check_table(model: ModelPlan, table: Source, splits: Sequence[SplitPlan]) -> None:
    at = f"/models/{model.position}/id"
    names = {"dataset": {split.dataset.name for split in splits}, "split": {split.name for split in splits}}
    for column, values in names.items():
        if len(values) > 1 and column not in table.columns:
            raise Refusal.at(
                at, f"The spec has several {column}s, and the table has no column {column}. Add it."
            )
    for split in splits:
        with refusing_at(at, f"On {quote(split.dataset.name)} under {quote(split.name)}: "):
            _read(table, split).check_covers(split.dataset.rows, split.folds)


def _choose_lines(table: Source, split: SplitPlan) -> dict[str, str]:
    place = {"dataset": split.dataset.name, "split": split.name}
    return {column: name for column, name in place.items() if column in table.columns}


def _read(table: Source, split: SplitPlan) -> PredictionTable:
    return read_prediction_table(table, _choose_lines(table, split), split.dataset.rows)

"""Reads which rows a finished experiment was tested on, so that another can be compared with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from sqlalchemy import Connection

from foldwise.arrays import weights_in
from foldwise.evaluation.splits.counterparts import HeldOutRows, HeldOutSplit
from foldwise.refusal import Refusal, quote
from foldwise.results.experiment import StoredExperiment
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.results.predictions import Block
from foldwise.results.tables import open_experiment
from foldwise.store import experiments, results, tables
from foldwise.store.database import Database
from foldwise.store.status import ACTIVE


@contextmanager
def open_finished(connection: Connection, experiment_id: str) -> Iterator[StoredExperiment]:
    """Give an experiment that has succeeded. Any other is refused, and so is one that is deleted meanwhile."""
    with experiments.being_read(connection, experiment_id) as row:
        if row.status != "succeeded":
            remedy = "Wait for it." if row.status in ACTIVE else "Resume it, or run it again."
            raise Refusal(
                f"The experiment {quote(experiment_id)} has the status {quote(row.status)}, and only one that "
                f"has succeeded can be compared. {remedy}",
                409,
            )
        yield open_experiment(connection, row)


@contextmanager
def open_held_out_splits(database: Database, experiment_id: str) -> Iterator[list[HeldOutSplit]]:
    with database.read() as connection, open_finished(connection, experiment_id) as experiment:
        yield [as_held_out_split(board) for board in experiment.boards if board.finished]


def as_held_out_split(board: Leaderboard) -> HeldOutSplit:
    names = [entry.name for entry in board.finished]
    return HeldOutSplit(board.dataset, board.split, partial(_read_rows, board.finished[0]), names)


def read_in_row_order(entry: Entry) -> Block:
    """Read all of a model's held-out predictions, ordered by repeat, fold and row."""
    chunks = list(results.iter_rows(entry.experiment.connection, tables.predictions, entry.link.cell))
    block = Block.of(chunks, entry.job.task)
    return block[np.lexsort((block.records["row"], block.folds, block.repeats))]


def _read_rows(entry: Entry) -> HeldOutRows:
    block = read_in_row_order(entry)
    records, folds = block.records, np.array([block.repeats, block.folds])
    return HeldOutRows(
        entry.job.task, folds, records["row"].copy(), records["actual"].copy(), weights_in(records)
    )

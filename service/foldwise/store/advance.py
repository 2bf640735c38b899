"""Moves an experiment on: records a unit's results, and queues the units that they allow next.

Both happen in one transaction, so an experiment always has either a unit or a final status.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select, update

from foldwise.catalog.diagnostics import DIAGNOSTICS
from foldwise.store import analyses, diagnostics, new_units, plans, scheduler
from foldwise.store.database import AnyRow
from foldwise.store.status import ACTIVE
from foldwise.store.tables import candidates, cells, experiments, links, metadata, trials, units
from foldwise.store.work import NO_CELL, Results, Unit, UnitKind

_ADD_TO_CELL = (
    update(cells)
    .where(cells.c.number == bindparam("cell"))
    .values(
        folds_done=cells.c.folds_done + bindparam("new_folds"),
        fits_done=cells.c.fits_done + bindparam("new_fits"),
    )
)
_ADD_TO_EXPERIMENT = (
    update(experiments)
    .where(experiments.c.number == bindparam("experiment"))
    .values(fits_done=experiments.c.fits_done + bindparam("new_fits"))
)
_STATES = select(
    *cells.c["number", "status", "folds", "folds_done", "fits", "fits_done", "search_rounds"]
).where(cells.c.number.in_(bindparam("cells", expanding=True)))


def start(connection: Connection, experiment: int) -> None:
    """Queue units for all that the experiment's queued cells lack."""
    queued = connection.execute(
        select(
            links.c.dataset,
            links.c.split,
            *cells.c["number", "tier", "family", "folds", "folds_done", "search_rounds"],
        )
        .select_from(links.join(cells))
        .where(links.c.experiment == experiment, cells.c.status == "queued")
        .order_by(links.c.position)
    ).all()
    scheduler.add(connection, experiment)
    if queued:
        new = []
        for _, leaderboard in groupby(queued, key=lambda cell: (cell.dataset, cell.split)):
            new += new_units.for_leaderboard(connection, list(leaderboard))
        new_units.add(connection, experiment, new)
    elif analyses.copy_existing(connection, experiment):
        _diagnose_or_finish(connection, experiment)
    else:
        new_units.add(connection, experiment, new_units.for_experiment(UnitKind.ANALYSE))


def plan_again(connection: Connection, experiment: int) -> None:
    """Replace an experiment's units by one that plans it afresh, so that no two versions' numbers mix."""
    scheduler.remove(connection, experiment)
    scheduler.add(connection, experiment, is_outdated=True)
    new_units.add(connection, experiment, new_units.for_experiment(UnitKind.PLAN))


def _record_plan(connection: Connection, experiment: int, results: Results) -> None:
    if results.planned:
        analyses.remove(connection, experiment)
        plans.replace(connection, experiment, results.planned)
        scheduler.remove(connection, experiment)
        start(connection, experiment)
    elif results.failures:
        error = f"It could not be planned again after an upgrade. {results.failures[NO_CELL]}"
        unfinished = cells.c.number.in_(plans.select_cells(experiment)), cells.c.status.in_(ACTIVE)
        connection.execute(update(cells).where(*unfinished).values(status="failed", error=error))
        _end(connection, experiment, "failed", error)


def record(connection: Connection, unit: Unit, results: Results) -> None:
    """Store the results of a unit whose lease has been checked, and queue what follows from them."""
    if unit.kind == UnitKind.PLAN:
        _record_plan(connection, unit.experiment, results)
        return
    if unit.kind == UnitKind.ANALYSE:
        _record_analysis(connection, unit.experiment, results)
        return
    states = {row.number: row for row in connection.execute(_STATES, {"cells": unit.cells})}
    wanted = {number for number, cell in states.items() if cell.status in ACTIVE}
    rows = {table: [row for row in made if row["cell"] in wanted] for table, made in results.rows.items()}
    if unit.kind == UnitKind.REFIT:
        _clear_searches(connection, rows.get("candidates", []))
    for table, made in rows.items():
        if made:
            connection.execute(insert(metadata.tables[table]), made)
    new_folds = Counter(row["cell"] for table in ("folds", "pieces") for row in rows.get(table, []))
    new_fits = {cell: fits for cell, fits in results.fits.items() if cell in wanted}
    failures = {cell: error for cell, error in results.failures.items() if cell in wanted}
    _add_progress(connection, unit.experiment, new_folds, new_fits, {cell: states[cell] for cell in failures})
    _end_cells(connection, results.summaries, failures)

    continuing = wanted - failures.keys()
    ready = [
        cell
        for cell in new_folds
        if cell in continuing and states[cell].folds_done + new_folds[cell] == states[cell].folds
    ]
    if unit.kind == UnitKind.DIAGNOSE:
        _end_cells(connection, {cell: {} for cell in ready}, {})
        if (ready or failures) and not diagnostics.any_active(connection, unit.experiment):
            _finish(connection, unit.experiment)
        return
    new = new_units.for_summaries(ready)
    if tried := [row["position"] for row in rows.get("trials", [])]:
        cell = states[unit.cells[0]]
        new += new_units.for_search(
            connection, cell.number, cell.search_rounds, sorted(set(tried)), is_start=False
        )
    new_units.add(connection, unit.experiment, new)
    if results.summaries or failures:
        _analyse_if_done(connection, unit.experiment)


def _clear_searches(connection: Connection, chosen: Sequence[Mapping[str, Any]]) -> None:
    """Delete the trials of folds that have chosen their candidate.

    Older candidates go too: a refit that failed and was resumed may have left some.
    """
    for table in (trials, candidates):
        for cell, position in {(row["cell"], row["position"]) for row in chosen}:
            connection.execute(delete(table).where(table.c.cell == cell, table.c.position == position))


def _add_progress(
    connection: Connection,
    experiment: int,
    folds: Counter[int],
    fits: dict[int, int],
    failed: dict[int, AnyRow],
) -> None:
    if fits:
        connection.execute(
            _ADD_TO_CELL,
            [{"cell": cell, "new_folds": folds[cell], "new_fits": count} for cell, count in fits.items()],
        )
    # A failed cell's remaining fits will never run, so progress counts them as done.
    done = fits | {number: cell.fits - cell.fits_done for number, cell in failed.items()}
    if done:
        connection.execute(_ADD_TO_EXPERIMENT, {"experiment": experiment, "new_fits": sum(done.values())})


def _end_cells(
    connection: Connection, summaries: dict[int, dict[str, Any]], failures: dict[int, str]
) -> None:
    outcomes = [
        {"cell": cell, "status": "succeeded", "summary": summary, "error": None}
        for cell, summary in summaries.items()
    ]
    outcomes += [
        {"cell": cell, "status": "failed", "summary": None, "error": error}
        for cell, error in failures.items()
    ]
    if outcomes:
        connection.execute(update(cells).where(cells.c.number == bindparam("cell")), outcomes)


def _analyse_if_done(connection: Connection, experiment: int) -> None:
    active = exists().where(
        links.c.experiment == experiment, links.c.cell == cells.c.number, cells.c.status.in_(ACTIVE)
    )
    if not connection.scalar(select(active)):
        connection.execute(delete(units).where(units.c.experiment == experiment))
        new_units.add(connection, experiment, new_units.for_experiment(UnitKind.ANALYSE))


def _record_analysis(connection: Connection, experiment: int, results: Results) -> None:
    """Store the analysis, or end the experiment if it failed. With neither, the unit was only handed back."""
    if results.analysis:
        analyses.save(connection, experiment, results.analysis)
        _diagnose_or_finish(connection, experiment)
    elif results.failures:
        asked = diagnostics.list_all(connection, experiment)
        waiting = [diagnostic.cell for diagnostic in asked if diagnostic.status in ACTIVE]
        _end_cells(connection, {}, dict.fromkeys(waiting, "The analysis before it failed."))
        _finish(connection, experiment, results.failures.get(NO_CELL))


def _diagnose_or_finish(connection: Connection, experiment: int) -> None:
    """Queue the diagnostics, or end the experiment if there are none.

    Diagnostics come last, so that stopping a slow one loses neither a score nor the conclusion.
    """
    new, failures = [], {}
    for diagnostic in diagnostics.list_all(connection, experiment):
        if diagnostic.status != "queued":
            continue
        if diagnostic.subject_status == "succeeded" or DIAGNOSTICS[diagnostic.kind].each == "dataset":
            new += new_units.for_diagnostic(diagnostic.cell, diagnostic.folds)
        else:
            failures[diagnostic.cell] = "Its model failed."
    _end_cells(connection, {}, failures)
    new_units.add(connection, experiment, new)
    if not new:
        _finish(connection, experiment)


def _finish(connection: Connection, experiment: int, analysis_error: str | None = None) -> None:
    """End the experiment. It has failed if every model but the baseline has, or if the analysis has."""
    best = connection.execute(
        select(links.c.model, cells.c.status, cells.c.error)
        .select_from(links.join(cells))
        .where(links.c.experiment == experiment, ~links.c.is_baseline)
        .order_by(cells.c.status != "succeeded", links.c.position)
        .limit(1)
    ).one()
    error: str | None
    if best.error:
        error = f"Every model failed. The first, {best.model}: {best.error}"
    else:
        error = (
            analysis_error
            and f"The scores stand, but their analysis failed. Resume to try it again. {analysis_error}"
        )
    _end(connection, experiment, "failed" if error else best.status, error)


def _end(connection: Connection, experiment: int, status: str, error: str | None) -> None:
    scheduler.remove(connection, experiment)
    now = datetime.now(UTC)
    connection.execute(
        update(experiments)
        .where(experiments.c.number == experiment)
        .values(
            status=status,
            error=error,
            fits_done=experiments.c.fits,
            started_at=func.coalesce(
                experiments.c.started_at, bindparam("now", now, experiments.c.started_at.type)
            ),
            finished_at=now,
        )
    )

"""The steps of a search inside one outer fold: trying candidates on its inner folds, then refitting the best."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

from foldwise.evaluation.search import Trial, TrialRequest
from foldwise.spec.splits import LeaveOneOut
from foldwise.store import results
from foldwise.store.database import UNAVAILABLE
from foldwise_worker.cell import Cell
from foldwise_worker.engine.fitting import describe_error
from foldwise_worker.steps.context import StepContext
from foldwise_worker.steps.fit import fit_outer_fold
from foldwise_worker.steps.fit_candidate import fit_candidate
from foldwise_worker.steps.fold_rows import make_records, make_tallies
from foldwise_worker.steps.selection import choose, score_so_far
from foldwise_worker.workspace import KeyedFold, Workspace


def search(context: StepContext) -> None:
    """Try one request of a round."""
    workspace, cell, step = context.workspace, context.cell, context.step
    outer = workspace.outer_fold(cell, step.fold)
    round_start = max(edge for edge in accumulate(cell.search_rounds, initial=0) if edge <= step.within)
    requests = workspace.requests.get(
        (cell.number, step.fold, round_start),
        lambda: ask(workspace, cell, outer, _read_trials(context)[:round_start] if round_start else []),
    )
    if step.within - round_start < len(requests):
        trial = try_request(workspace, cell, outer, requests[step.within - round_start], context.on_new_fit)
    else:
        # Every fold has as many steps as the one with the most inner folds.
        trial = Trial(
            {"candidates": [], "errors": {}, "seconds": 0.0, "basis": workspace.inner_folds(cell, outer)[1]}
        )
    context.results.add("trials", step, step=step.within, scores=trial.scores, packed=trial.packed)
    context.results.fits[step.cell] += len(trial.scores["candidates"]) + len(trial.scores["errors"])


def refit(context: StepContext) -> None:
    """Choose among the candidates of a finished search, and fit the winner on the whole training part."""
    cell, step = context.cell, context.step
    choice, fold = choose(cell, _read_trials(context)), context.workspace.outer_fold(cell, step.fold).fold
    for position, item in enumerate(choice.candidate_items()):
        context.results.add(
            "candidates", step, candidate=position, item={"repeat": fold.repeat, "fold": fold.fold} | item
        )
    fit_outer_fold(context, *choice.winner(), choice.seconds)


def _read_trials(context: StepContext) -> list[Trial]:
    with context.workspace.database.read() as connection:
        stored = results.list_trials(connection, context.step.cell, context.step.fold)
    return [Trial(row.scores, row.packed) for row in stored]


def ask(workspace: Workspace, cell: Cell, outer: KeyedFold, trials: Sequence[Trial]) -> list[TrialRequest]:
    """The requests of the round that follows `trials`, inside one outer fold."""
    folds = len(workspace.inner_folds(cell, outer)[0])
    return cell.search.ask(trials, folds, cell.bundles, partial(score_so_far, cell, trials))


def try_request(
    workspace: Workspace, cell: Cell, outer: KeyedFold, request: TrialRequest, on_new_fit: Callable[[], None]
) -> Trial:
    """Fit and score a request's candidates on its inner fold. One that fails is recorded, and the rest go on."""
    folds, basis = workspace.inner_folds(cell, outer)
    rows, fold, rule = workspace.table(cell).rows, folds[request.fold], cell.search.split
    inner = KeyedFold((outer.key, repr(rule), request.fold), fold)
    # A tuned threshold is known only after all inner folds, when the training predictions are gone.
    seeks_threshold = cell.job.model.threshold == "tune"
    train_scores = cell.job.train_scores and not seeks_threshold and not isinstance(rule, LeaveOneOut)
    tried, errors, tallies, records, seconds = [], {}, [], [], 0.0
    for candidate in request.bundle:
        on_new_fit()
        try:
            outcome = fit_candidate(
                workspace, cell, inner, candidate, train_scores, cell.job.model.fixed_threshold
            )
        except UNAVAILABLE:
            raise
        except Exception as error:
            errors[str(candidate)] = describe_error(error)
            continue
        tried.append(candidate)
        seconds += outcome.fit_seconds + outcome.predict_seconds
        if not seeks_threshold:
            tallies += make_tallies(cell.scorer, rows, fold, outcome)
        if seeks_threshold or basis == "pooled":
            records.append(make_records(cell.job.task, rows, fold, outcome.test).tobytes())
    values = [scores.values for scores in cell.scorer.finish(tallies)]
    sides = {"validation": values[::2], "train": values[1::2]} if train_scores else {"validation": values}
    scores = {
        "candidates": tried,
        "errors": errors,
        "seconds": seconds,
        "basis": basis,
        "repeat": fold.repeat,
        "fold": request.fold,
    }
    return Trial(scores | sides, b"".join(records) or None)

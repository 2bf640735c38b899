"""The methods section's sentences on the models: their learners, columns, tuning and preprocessing."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from foldwise.catalog.roles import Role
from foldwise.evaluation.candidate import Candidate
from foldwise.evaluation.candidates import list_tuned_values, make_candidate
from foldwise.evaluation.job import Job
from foldwise.evaluation.pipeline import Pipeline
from foldwise.evaluation.search import HalvingSearch
from foldwise.findings.wording import join_names
from foldwise.refusal import quote
from foldwise.report.labels import join_words
from foldwise.report.numbers import setting
from foldwise.results.items import Item
from foldwise.results.leaderboard import Entry, Leaderboard
from foldwise.results.validation import is_sampled
from foldwise.spec.models import Range

_MOST_VALUES = 8
_MOST_COLUMNS = 12
_HALVING = (
    "In halving, the candidates are tried on one inner fold after another, or on a tenth of them where there are more "
    "than ten, and the best third is kept after each, down to two."
)


def describe_models(board: Leaderboard) -> Iterator[str]:
    firsts = [next(run) for _, run in groupby(board.entries, _find_name_in_spec)]
    by_preparation: dict[str, list[str]] = {}
    for entry in firsts:
        name, candidate = quote(_find_name_in_spec(entry)), _make_first_candidate(entry.job)
        yield f"{name} is {', '.join([candidate.describe(_list_varied(entry)), *_describe_options(entry)])}."
        if isinstance(candidate, Pipeline) and candidate.learner.reads_features:
            # A step's own words may hold commas and "and".
            steps = "; then ".join(candidate.describe_steps(_list_varied(entry)) or ["none"])
            by_preparation.setdefault(steps, []).append(name)
    if any(isinstance(entry.job.search, HalvingSearch) for entry in firsts):
        yield _HALVING
    if any(Role.DATE in entry.job.roles for entry in firsts):
        yield "A date is its seconds since 1970, unless preprocessing takes it apart."
    for steps, names in by_preparation.items():
        whom = "" if len(by_preparation) == 1 else f" for {join_words(names)}"
        yield f"Preprocessing{whom}, fitted on each training part alone, was {steps}."


def _find_name_in_spec(entry: Entry) -> str:
    return entry.sweep["name"] if entry.sweep else entry.name


def _make_first_candidate(job: Job) -> Candidate:
    return make_candidate(job, {name: values[0] for name, values in job.model.tune.items()})


def _list_varied(entry: Entry) -> list[str]:
    return [*entry.config.tune, *(entry.sweep["sweep"] if entry.sweep else ())]


def _describe_options(entry: Entry) -> Iterator[str]:
    config = entry.config
    if config.roles:
        yield _describe_own_columns(entry)
    if entry.sweep:
        yield f"once for each value of {join_words(list(entry.sweep['sweep']))}"
    if config.tune:
        yield _describe_tuning(entry)
    if config.threshold is not None:
        yield (
            "with a tuned threshold"
            if config.threshold == "tune"
            else f"with the threshold {config.threshold:g}"
        )


def _describe_own_columns(entry: Entry) -> str:
    """Name the features that a model has, or those that it lacks if they are fewer."""
    job, columns = entry.job, entry.board.description["columns"]
    kept: list[str] = []
    lacked: list[str] = []
    for column, of_dataset, own in zip(columns, job.data.roles, job.roles, strict=False):
        if of_dataset != Role.UNUSED:
            (lacked if own == Role.UNUSED else kept).append(column["name"])
    if len(lacked) <= len(kept):
        return f"without {join_names(lacked, _MOST_COLUMNS)}"
    return f"on {join_names(kept, _MOST_COLUMNS)} alone"


def _describe_tuning(entry: Entry) -> str:
    config, written = entry.config, entry.written["tune"]
    axes = join_words(
        [
            f"{name} ({_describe_axis(written[name], values, bool(config.drawn))})"
            for name, values in config.tune.items()
        ]
    )
    draws = f"{len(list_tuned_values(config)):,} random draws of " if is_sampled(config) else ""
    how = " by halving" * isinstance(entry.job.search, HalvingSearch)
    return f"tuned for {entry.experiment.metric}{how} over {draws}{axes}"


def _describe_axis(written: Item | list[Any], values: Sequence[Any], are_drawn: bool) -> str:
    """Say what a parameter could be. Where `values` are only those that were drawn, the spec says it."""
    if isinstance(written, list):
        values = written
    elif are_drawn:
        axis = Range.model_validate(written)
        if axis.is_continuous:
            spread = "log-uniform" if axis.log else "uniform"
        else:
            spread = f"{axis.count:,} values" if axis.count else f"steps of {axis.step or 1:g}"
        return f"{spread}, {setting(axis.start)} to {setting(axis.to)}"
    spelled = list(map(setting, values))
    if len(spelled) <= _MOST_VALUES:
        return ", ".join(spelled)
    return f"{len(spelled):,} values, {spelled[0]} to {spelled[-1]}"

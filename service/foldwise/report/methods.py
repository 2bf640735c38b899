"""The methods section, written from the jobs that were run. The analysis has stored its own paragraphs."""

from collections.abc import Callable, Iterable, Iterator

from foldwise.catalog.roles import Role
from foldwise.evaluation.job import Job
from foldwise.refusal import listing, quote
from foldwise.report.labels import join_words
from foldwise.report.model_methods import describe_models
from foldwise.results.experiment import StoredExperiment
from foldwise.results.leaderboard import Leaderboard
from foldwise.spec.splits import Holdout, KFold, LeaveOneOut, Predefined, Rule, Shuffled, TimeSeries

_KINDS_OF_FEATURE = {
    "numeric": (Role.NUMBER, Role.ZERO_ONE),
    "categorical": (Role.CATEGORY,),
    "date": (Role.DATE,),
    "text": (Role.TEXT,),
}


def paragraphs(experiment: StoredExperiment) -> list[str]:
    data = [_describe_data(boards[0]) for boards in experiment.by_dataset.values()]
    splits = _describe_datasets(experiment, lambda boards: map(_describe_split, boards))
    models = _describe_datasets(experiment, lambda boards: describe_models(boards[0]))
    return [
        " ".join(data),
        " ".join([*splits, f"All models saw the same folds, and are ranked by {experiment.metric}."]),
        " ".join(models),
        *(experiment.row.methods or ()),
        _describe_software(experiment),
    ]


def list_versions(experiment: StoredExperiment) -> dict[str, str]:
    """Give the experiment's versions, with those that only some of its models need."""
    of_models = {name: number for entry in experiment.entries for name, number in entry.job.versions.items()}
    return experiment.row.versions | {
        name: number for name, number in of_models.items() if name not in experiment.row.versions
    }


def _describe_software(experiment: StoredExperiment) -> str:
    versions = list_versions(experiment)
    unnamed = ("foldwise", "foldwise_source", "numpy", "scipy")
    libraries = [f"{name} {number}" for name, number in versions.items() if name not in unnamed]
    return f"The work was done by Foldwise {versions['foldwise']} with {join_words(libraries)}."


def _describe_datasets(
    experiment: StoredExperiment, describe: Callable[[list[Leaderboard]], Iterable[str]]
) -> Iterator[str]:
    """Yield each sentence once. One that holds for only some datasets names them."""
    places: dict[str, list[str]] = {}
    for dataset, boards in experiment.by_dataset.items():
        for sentence in describe(boards):
            places.setdefault(sentence, []).append(quote(dataset))
    for sentence, own in places.items():
        is_general = len(own) >= len(experiment.by_dataset)
        yield sentence if is_general else f"On {join_words(own)}, {sentence[0].lower()}{sentence[1:]}"


def _describe_data(board: Leaderboard) -> str:
    job = board.entries[0].job
    data = job.data
    counts = {kind: sum(map(data.roles.count, roles)) for kind, roles in _KINDS_OF_FEATURE.items()}
    features = join_words([f"{count:,} {kind}" for kind, count in counts.items() if count] or ["no"])
    rows = board.description["rows"]
    verb = "feature predicts" if sum(counts.values()) == 1 else "features predict"
    sentences = [
        f"In {quote(board.dataset)}, of {rows:,} rows, {features} {verb} "
        f"{quote(data.target)}, which {job.task.describe()}."
    ]
    sentences += [
        f"In {quote(name)}, {listing(values)} counted as missing."
        for name, values in data.missing_values.items()
        if values
    ]
    if data.drop_rows:
        sentences.append("Rows with a missing feature were dropped.")
    if data.sample:
        kind = "stratified" if job.task.is_stratified else "random"
        sentences.append(f"A {kind} sample of {data.sample.rows:,} rows was used (seed {data.sample.seed}).")
    if data.weight:
        sentences.append(
            f"Rows were weighted by {quote(data.weight)} in fitting, tuning and scoring. Any of weight 0 was left out."
        )
    if data.group and data.group.text is not None:
        sentences.append(
            f"Rows with the same text in {quote(data.group.text)} were never on both sides of a fold."
        )
    elif data.group and data.group.copies:
        sentences.append("Rows with equal features were never on both sides of a fold.")
    elif data.group:
        separator = data.group.before_last
        prefix = f", by its text before the last {quote(separator)}," if separator else ""
        sentences.append(f"No group of {quote(data.group.column)}{prefix} was on both sides of any fold.")
    return " ".join(sentences)


def _describe_rule(rule: Rule, job: Job) -> str:
    match rule:
        case Holdout(test_size=size):
            things = "groups" if job.data.group else "rows"
            text = f"holdout of {size:,} {things}" if isinstance(size, int) else f"holdout of {size * 100:g}%"
        case KFold():
            text = f"{rule.folds}-fold cross-validation"
        case LeaveOneOut():
            return f"leave-one-{'group-' if job.data.group else ''}out cross-validation"
        case TimeSeries():
            order = quote(job.data.order_by) if job.data.order_by else "the file"
            gap = f", with a gap of {rule.gap:,} rows" if rule.gap else ""
            ties = " and on no row that shares a time with its test part" * job.data.has_tied_times
            return f"{rule.folds} folds in the order of {order}, each trained on the past{ties}{gap}"
        case Predefined():
            marks = f"the value {listing(rule.test)}" if rule.test else "each value in turn"
            return f"testing on the rows in which {quote(rule.column)} has {marks}"
        case _:
            return "testing on a separate file"
    assert isinstance(rule, Shuffled)
    is_stratified = (
        job.task.is_stratified and rule.stratify and not (isinstance(rule, Holdout) and job.data.group)
    )
    repeats = f", repeated {rule.repeats:,} times" if rule.repeats > 1 else ""
    return (
        f"{'a ' * isinstance(rule, Holdout)}{'stratified ' * is_stratified}{text}{repeats} (seed {rule.seed})"
    )


def describe_rule_as_run(board: Leaderboard) -> str:
    return _describe_rule(_rule_as_run(board), board.entries[0].job)


def _rule_as_run(board: Leaderboard) -> Rule:
    rule = board.entries[0].job.split
    if isinstance(rule, TimeSeries) and board.ranked:
        return rule.model_copy(update={"folds": sum(1 for _ in board.ranked[0].read("folds"))})
    if isinstance(rule, KFold) and board.ranked and board.task.is_stratified:
        largest = max(row["support"] for row in board.ranked[0].read("classes")) / rule.repeats
        return rule.model_copy(update={"stratify": rule.stratifies(rule.folds, largest)})
    return rule


def _describe_split(board: Leaderboard) -> str:
    job = board.entries[0].job
    pooled = ", scored on all its held-out predictions together" if job.basis == "pooled" else ""
    tuning = next((entry.job.search for entry in board.entries if entry.job.search), None)
    inner = f"; tuning used {_describe_rule(tuning.split, job)} inside each training part" if tuning else ""
    return f"The split {quote(board.split)} is {describe_rule_as_run(board)}{pooled}{inner}."

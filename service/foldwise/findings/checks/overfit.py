from collections.abc import Iterator

from foldwise.catalog.learners import LEARNERS
from foldwise.findings.check import Check, Notice
from foldwise.findings.scale import measure_scale
from foldwise.findings.stages import ScoredLearner
from foldwise.findings.wording import format_score
from foldwise.refusal import quote

# A tenth of an accuracy is a fifth of the error of guessing between two classes.
_LARGE_GAP = {"classification": 0.1, "regression": 0.2}


def find(stage: ScoredLearner) -> Iterator[Notice]:
    entry, board, config = stage.entry, stage.entry.board, stage.entry.config
    train, test = entry.train and entry.train[board.metric]["value"], entry.score["value"]
    if not isinstance(train, float):
        return
    gap = board.sign * (train - test)
    if gap <= 0 or gap < _LARGE_GAP[config.task] * measure_scale(stage.judgement, entry):
        return
    candidates = [config.settings | own for own in entry.chosen or [{}]]
    recalls = all(
        LEARNERS[config.task][config.kind].recalls_rows(settings)
        and settings.get("preprocess.resample") != "under"
        for settings in candidates
    )
    advice = (
        "Each training row is its own nearest neighbour and outvotes the rest, so that training score means "
        "nothing. Go by the test score."
        if recalls
        else "Go by the test score. A simpler model, stronger regularisation or more rows may improve it."
    )
    yield Notice(
        # The test score stands either way, so the gap is an alarm only in the model that would be chosen.
        "warning" if entry is board.models[0] and not recalls else "info",
        f"The {board.metric} of {quote(entry.name)} is {format_score(train, board.metric)} on its training rows and "
        f"{format_score(test, board.metric)} on test rows. {advice}",
        {
            "metric": board.metric,
            "train": train,
            "test": test,
            "gap": gap,
            "perfect_by_construction": recalls,
        },
    )


CHECK = Check(
    code="overfit",
    meaning="A model scores far better on its training rows than on test rows.",
    gravity=50,
    stages={ScoredLearner: find},
)

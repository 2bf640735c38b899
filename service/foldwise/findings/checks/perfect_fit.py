from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import ScoredDataset
from foldwise.refusal import quote

# A share of the target's variance. The errors are then a hundredth of its spread.
_UNEXPLAINED = 1e-4
_FEWEST_ROWS = 20


def find(stage: ScoredDataset) -> Iterator[Notice]:
    """Catch a leak that is spread over several columns, such as a total beside its parts."""
    if any(finding.code == "target_leak" and finding.severity == "critical" for finding in stage.earlier):
        return
    for judgement in stage.judgements:
        board = judgement.board
        leader, records = board.models[0], board.models[0].held_out()[0]
        r2 = board.task.scorer(["r2"]).score_records(records).values.get("r2", 0)
        if len(records) >= _FEWEST_ROWS and 1 - r2 < _UNEXPLAINED:
            yield Notice(
                "critical",
                f"{quote(leader.name)} predicts {quote(leader.job.data.target)} with next to no error (R² {r2:.6f}), "
                "so the target is probably a formula of what the model was given, such as a total of its parts. "
                "Add the columns that are known only with the outcome to `exclude`. If there are none, `accept` this.",
                {"model": leader.name, "r2": r2},
            )
            return


CHECK = Check(
    code="perfect_fit",
    meaning="A model predicts a number with next to no error.",
    gravity=238,
    stages={ScoredDataset: find},
    tasks=("regression",),
)

from collections.abc import Iterator

from foldwise.findings.check import Check, Notice
from foldwise.findings.patches import Patch
from foldwise.findings.stages import ScoredLearner
from foldwise.findings.wording import format_score
from foldwise.refusal import quote


def find(stage: ScoredLearner) -> Iterator[Notice]:
    entry, board = stage.entry, stage.entry.board
    if entry.sweep and len(members := board.sweeps[entry.sweep["name"]]) > 1 and entry is members[0]:
        yield Notice(
            "warning" if entry is board.models[0] else "info",
            f"{quote(entry.name)} is the best of {len(members):,} swept models by their test scores, so its "
            f"{format_score(entry.score['value'], board.metric)} is optimistic. "
            "To choose a value and score it fairly, write `tune` in place of `sweep`.",
            {"sweep": entry.sweep["name"], "models": len(members)},
            fix=_tune_instead(stage),
        )


def _tune_instead(stage: ScoredLearner) -> Patch:
    """The sweep's models become one, so the requirements on them pass to that one."""
    model = stage.written
    patch = model.set(tune=model["tune"] | model["sweep"], sweep={})
    for line in stage.spec.each("require"):
        against = line.value.get("against")
        for side in [line, line.at("against")] if against and against["experiment"] is None else [line]:
            if side["model"].startswith(f"{model['name']}("):
                patch += side.set(model=model["name"])
    return patch


CHECK = Check(
    code="chosen_on_test",
    meaning="The best of a sweep was picked by its test score.",
    gravity=150,
    stages={ScoredLearner: find},
)

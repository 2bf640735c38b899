"""What a module in `checks` defines, and what its functions yield."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from foldwise.catalog.task_kinds import TASK_KINDS, TaskKind
from foldwise.findings.finding import Severity
from foldwise.findings.patches import Patch
from foldwise.findings.stages import Stage


@dataclass(frozen=True)
class Notice:
    """What a check has to say. The registry makes it a finding, by adding the code and the stage's place."""

    severity: Severity
    message: str  # The conclusion may quote its first sentence alone.
    evidence: dict[str, Any]
    model: str | None = None  # Only where the stage has several models, and the notice is about one.
    fix: Patch | None = None  # Written with the stage's `spec`.
    split: str | None = None  # Only where the stage has several splits, and the notice is about one.


@dataclass(frozen=True)
class Check:
    code: str
    meaning: str
    gravity: int  # Among findings of one severity, the higher is the graver.
    stages: Mapping[type[Stage], Callable[[Any], Iterable[Notice]]]  # The function to call at each.
    tasks: tuple[TaskKind, ...] = TASK_KINDS  # Those in which it runs.
    order: int = 100  # A plan lists the findings of a stage by this, and then the gravest first.
    has_safe_fix: bool = False  # Its fix is never refused, so it need not be planned before it is offered.

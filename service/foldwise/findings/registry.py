"""Finds the checks, and runs them."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

from foldwise.findings import checks
from foldwise.findings.check import Check
from foldwise.findings.finding import Finding, gravest_first
from foldwise.findings.stages import Stage

_FOUND: list[Check] = [
    import_module(f"{checks.__name__}.{module.name}").CHECK
    for module in pkgutil.iter_modules(checks.__path__)
]
# By code, the gravest first.
CHECKS = {check.code: check for check in sorted(_FOUND, key=lambda check: -check.gravity)}
_IN_ORDER = sorted(CHECKS.values(), key=lambda check: check.order)


def run_checks(*stages: Stage) -> Iterator[Finding]:
    """Yield the findings of each stage in turn."""
    for stage in stages:
        task = stage.spec["datasets"][0].get("task", "classification")
        for check in _IN_ORDER:
            find = check.stages.get(type(stage)) if task in check.tasks else None
            for notice in find(stage) if find else ():
                dataset, split, model = stage.place
                yield Finding(
                    dataset=dataset,
                    split=notice.split or split,
                    model=notice.model or model,
                    code=check.code,
                    severity=notice.severity,
                    message=notice.message,
                    evidence=notice.evidence,
                    fix=notice.fix or None,
                )


def by_gravity(finding: Finding) -> tuple[int, int]:
    """Give the key that sorts the gravest finding first."""
    return gravest_first(finding.severity), -CHECKS[finding.code].gravity

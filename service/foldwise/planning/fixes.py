"""Tries out the fixes of findings, so that none is offered whose spec would be refused."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import orjson

from foldwise.findings.finding import Finding
from foldwise.findings.patches import apply_patch
from foldwise.findings.registry import CHECKS
from foldwise.planning.datasets import Finder
from foldwise.planning.predictions import check_prediction_tables
from foldwise.planning.work import plan_work
from foldwise.refusal import Refusal
from foldwise.settings import Limits
from foldwise.spec.faults import parse_spec


def drop_refused_fixes(
    findings: Iterable[Finding], spec: Mapping[str, Any], find: Finder, limits: Limits
) -> list[Finding]:
    """Give the findings, with no `fix` where the patched spec cannot be planned. `spec` is the resolved one."""

    @cache
    def is_refused(fix: bytes) -> bool:
        try:
            work = plan_work(
                parse_spec(orjson.dumps(apply_patch(spec, orjson.loads(fix))), limits), find, limits
            )
            check_prediction_tables(work.models, work.splits)
        except Refusal:
            return True
        return False

    return [
        finding.model_copy(update={"fix": None})
        if finding.fix and not CHECKS[finding.code].has_safe_fix and is_refused(orjson.dumps(finding.fix))
        else finding
        for finding in findings
    ]

"""Runs one step of a lease. A failure ends the step's cell, and no other."""

from collections.abc import Callable

from foldwise.store.database import UNAVAILABLE
from foldwise.store.work import Lease, Results, Step, UnitKind
from foldwise_worker.engine.fitting import describe_error
from foldwise_worker.steps.analyse import analyse
from foldwise_worker.steps.context import StepContext
from foldwise_worker.steps.diagnose import diagnose
from foldwise_worker.steps.fit import fit
from foldwise_worker.steps.plan import plan
from foldwise_worker.steps.search import refit, search
from foldwise_worker.steps.summarise import summarise
from foldwise_worker.workspace import Workspace

_WORK: dict[UnitKind, Callable[[StepContext], None]] = {
    UnitKind.PLAN: plan,
    UnitKind.FIT: fit,
    UnitKind.SEARCH: search,
    UnitKind.REFIT: refit,
    UnitKind.SUMMARISE: summarise,
    UnitKind.ANALYSE: analyse,
    UnitKind.DIAGNOSE: diagnose,
}


def run_step(workspace: Workspace, lease: Lease, step: Step, on_new_fit: Callable[[], None]) -> Results:
    machine = workspace.machine
    machine.slots, machine.cores, machine.on_waiting = lease.slots, lease.cores, on_new_fit
    context = StepContext(workspace, lease.unit.experiment, step, on_new_fit)
    try:
        _WORK[lease.unit.kind](context)
    except UNAVAILABLE:
        raise
    except Exception as error:
        context.results.failures[step.cell] = describe_error(error)
    return context.results

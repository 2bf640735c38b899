"""The last step of an experiment: from its stored results to verdicts, findings and a conclusion."""

from dataclasses import dataclass
from functools import partial

from foldwise.analysis.analyse import analyse_experiment
from foldwise.dependence.relations import Relations, measure_relations
from foldwise.evaluation.data.rows import Rows
from foldwise.evaluation.splits.folds import Folds
from foldwise.evaluation.survey import Survey, survey_features
from foldwise.planning.fixes import drop_refused_fixes
from foldwise.results.leaderboard import Entry
from foldwise.results.tables import open_experiment
from foldwise.store import results
from foldwise.store.sources import find_source, load_rows
from foldwise_worker.steps.context import StepContext
from foldwise_worker.workspace import Workspace


@dataclass(frozen=True)
class _WorkspaceReader:
    """Gives the analysis the tables and folds that the worker may hold already."""

    workspace: Workspace
    experiment: int

    def rows(self, entry: Entry) -> Rows:
        if entry.experiment.row.number != self.experiment:
            # The workspace refuses the job of an earlier experiment that other versions ran.
            return load_rows(self.workspace.database, entry.job.data)
        return self.workspace.whole_table(self.workspace.cell(entry.link.cell)).rows

    def folds(self, entry: Entry) -> Folds:
        return self.workspace.folds(self.workspace.cell(entry.link.cell))

    def survey(self, entry: Entry) -> Survey:
        table = self.workspace.whole_table(self.workspace.cell(entry.link.cell))
        return survey_features(table.rows, table.loaded_numbers())

    def relations(self, entry: Entry) -> Relations:
        return measure_relations(self.rows(entry))


def analyse(context: StepContext) -> None:
    workspace = context.workspace
    with workspace.database.read() as connection:
        experiment = open_experiment(connection, results.get_experiment(connection, context.experiment))
        analysis = analyse_experiment(experiment, _WorkspaceReader(workspace, context.experiment))
    find = partial(find_source, workspace.database)
    analysis.findings = drop_refused_fixes(analysis.findings, experiment.spec, find, workspace.limits)
    context.results.analysis = analysis

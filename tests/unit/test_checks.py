"""The registry of findings."""

import pkgutil
import subprocess
import sys

from foldwise.findings import checks
from foldwise.findings.registry import CHECKS

NEW_CHECK = """
from foldwise.findings.check import Check, Notice
from foldwise.findings.stages import DatasetFeatures

def find(stage):
    yield Notice("critical", "It is new.", {"rows": 1})

CHECK = Check(code="new", meaning="A trial.", gravity=1000, stages={DatasetFeatures: find})
"""


def printed_by(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()


def test_each_check_is_named_as_its_module_and_has_its_own_gravity():
    assert sorted(CHECKS) == sorted(module.name for module in pkgutil.iter_modules(checks.__path__))
    assert len({check.gravity for check in CHECKS.values()}) == len(CHECKS)


def test_a_new_module_is_listed_run_and_accepted(tmp_path):
    (tmp_path / "new.py").write_text(NEW_CHECK)
    code = f"""
from types import SimpleNamespace
from foldwise.findings import checks
checks.__path__.append({str(tmp_path)!r})
from foldwise.findings.registry import CHECKS, run_checks
from foldwise.findings.stages import DatasetFeatures
from foldwise.spec.experiment import Spec
print(next(iter(CHECKS)))
survey = SimpleNamespace(rows=SimpleNamespace(data=SimpleNamespace(target="y")), columns=[], skills=None, drifts={{}})
[finding] = run_checks(DatasetFeatures({{"datasets": [{{}}]}}, "iris", survey))
print(finding.code, finding.dataset, finding.split, finding.severity, finding.evidence)
print(Spec(datasets=["iris"], accept=["new"]).accept)
"""
    assert printed_by(code) == ["new", "new iris None critical {'rows': 1}", "['new']"]


def test_the_api_and_the_analysis_load_neither_scikit_learn_nor_arrow():
    code = "import sys, foldwise.api.app, foldwise.analysis.analyse; print({'sklearn', 'pyarrow'} & set(sys.modules))"
    assert printed_by(code) == ["set()"]

"""Generated requests, valid and not, get no 5xx and no answer off its schema."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Most requests name things that exist, or nearly every answer would be 404.
CONFIG = """
[[operations]]
include-path-regex = "^/v1/experiments/"
exclude-method = "DELETE"
parameters = {{ "path.id" = "{experiment}" }}

[[operations]]
include-path-regex = "^/v1/datasets/"
parameters = {{ "path.id" = "iris" }}
"""


def test_schemathesis_finds_nothing(limited, tmp_path, request):
    tuned = {"kind": "knn", "tune": {"n_neighbors": [1, 3]}}
    experiment = limited.client.run({"datasets": ["iris"], "splits": ["holdout"], "models": [tuned, "svm"]})
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(experiment=experiment["id"]))
    examples = request.config.getoption("--api-examples")
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{limited.url}/openapi.json"]
    command += [
        "--checks",
        CHECKS,
        "--seed",
        "1",
        "--max-examples",
        str(examples),
        "--generation-database",
        "none",
    ]
    command += [
        "--phases",
        "examples,fuzzing" + ",coverage" * (examples > 10),
        "--suppress-health-check",
        "all",
    ]
    # As patient as the other tests' client: its own 10 s would time the first drawing.
    command += ["--request-timeout", str(limited.client.timeout.read)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout[-1500:])
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in limited.logs()

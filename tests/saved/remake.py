"""Records the OpenAPI document's examples: `python -m tests.saved.remake`.

With `--release` it also saves this version's database, which later ones must open. It never replaces one.
"""

import json
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

from foldwise.api import examples
from tests.harness.client import checked
from tests.harness.stacks import Embedded

FOLDER = Path(__file__).parent
_EXAMPLE_URL = "http://127.0.0.1:8000"


def _customers():
    """Made up."""
    random = np.random.default_rng(0)
    months, plan = random.integers(1, 60, 80), random.choice(["monthly", "yearly"], 80)
    leaves = random.normal(months, 12) + 20 * (plan == "yearly") < 30
    return pd.DataFrame(
        {
            "customer": [f"C{number:03}" for number in range(80)],
            "months": months,
            "bill": np.where(random.random(80) < 0.1, np.nan, random.uniform(20, 90, 80).round(2)),
            "plan": plan,
            "churn": np.where(leaves, "yes", "no"),
        }
    )


def _spec(upload):
    """It leaves no result table empty."""
    churn = {"id": upload, "target": "churn", "id_column": "customer", "segments": ["plan"]}
    return {
        "name": "churn",
        "tags": {"team": "growth"},
        "datasets": [churn, "iris"],
        "splits": [{"kind": "kfold", "folds": 3}],
        "models": [{"kind": "knn", "tune": {"n_neighbors": [3, 9]}}, "logistic_regression"],
        "metrics": ["f1_macro", "roc_auc"],
        "require": [{"model": "knn", "metric": "f1_macro", "min": 0.6}],
        "diagnostics": ["importance", "learning_curve", "final_model"],
    }


def _readings(openapi, ids):
    """The path and schema of every JSON answer that can be asked for."""
    for path, operations in openapi["paths"].items():
        answers = operations.get("get", {}).get("responses", {})
        if content := answers.get("200", {}).get("content", {}).get("application/json"):
            query = f"?experiment={ids[0]}&other_experiment={ids[0]}" * (path == "/v1/comparisons")
            yield path.format(id=ids["datasets" in path]) + query, examples.schema_name(content)


def _examples(client, readings, spec):
    recorded = {"Plan": client.plan(spec)}
    for path, schema in readings:
        url = httpx.URL(path).copy_merge_params({"limit": 1} if "Page" in schema else {})
        recorded[schema] = checked(client.get(url))
    recorded["Catalog"] = {
        name: entries[:1] if isinstance(entries, list) else entries
        for name, entries in recorded["Catalog"].items()
    }
    lines = (f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in sorted(recorded.items()))
    return "{\n" + ",\n".join(lines) + "\n}\n"


def stored_answer(client, path):
    answer = checked(client.get(path))
    answer = client.all_items(path) if "items" in answer else answer
    return json.loads(json.dumps(answer).replace(str(client.base_url).rstrip("/"), ""))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Embedded(folder) as stack:
            client = stack.client
            upload = client.upload(_customers(), name="customers.csv")["id"]
            ids = client.run(_spec(upload))["id"], upload
            readings = list(_readings(checked(client.get("/openapi.json")), ids))
            shown = _examples(client, readings, _spec(upload)).replace(stack.url, _EXAMPLE_URL)
            stored = [path for path, _ in readings if path.startswith(("/v1/datasets", "/v1/experiments"))]
            answers = {path: stored_answer(client, path) for path in stored}
        assert all(answers.values()), [path for path, answer in answers.items() if not answer]
        if "--release" in sys.argv:
            _save(folder, answers)
    Path(examples.__file__).with_suffix(".json").write_text(shown)


def _save(folder, answers):
    with closing(sqlite3.connect(folder / "data" / "foldwise.db")) as database:
        database.execute("VACUUM INTO ?", [str(folder / "whole.db")])
    with zipfile.ZipFile(FOLDER / f"{version('foldwise')}.zip", "x", zipfile.ZIP_LZMA) as saved:
        saved.write(folder / "whole.db", "foldwise.db")
        saved.writestr("answers.json", json.dumps(answers))


if __name__ == "__main__":
    main()

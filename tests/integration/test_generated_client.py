"""The OpenAPI document is good enough to generate a client from."""

import importlib
import io
import json
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pandas as pd
import pytest

from tests.harness.client import FINAL, checked

TABLE = "x,y\n" + "".join(f"{row % 7}.5,{'ab'[row % 7 > 2]}\n" for row in range(60))


@pytest.fixture(scope="module")
def openapi(api):
    return checked(api.get("/openapi.json"))


@pytest.fixture
def generated(embedded, tmp_path, monkeypatch):
    """Imports a module of the generated package."""
    # The generator knows no image type.
    pictures = dict.fromkeys(["image/png", "image/svg+xml"], "application/octet-stream")
    (tmp_path / "config.yml").write_text(json.dumps({"post_hooks": [], "content_type_overrides": pictures}))
    command = [Path(sys.executable).with_name("openapi-python-client"), "generate", "--fail-on-warning"]
    command += ["--url", f"{embedded.url}/openapi.json", "--config", "config.yml"]
    command += ["--meta", "none", "--output-path", "made"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    monkeypatch.syspath_prepend(tmp_path)
    return lambda name: importlib.import_module(f"made.{name}")


def test_a_generated_client_uploads_submits_polls_and_pages(embedded, generated):
    models, client = (
        generated("models"),
        generated("client").Client(embedded.url, raise_on_unexpected_status=True),
    )

    def call(operation, *path, **options):
        return generated(f"api.{operation}").sync(*path, client=client, **options)

    file = generated("types").File(io.BytesIO(TABLE.encode()), "table.csv")
    dataset = call("datasets.upload_dataset", body=models.UploadDatasetFilesBody(file))
    assert (dataset.name, dataset.rows) == ("table.csv", 60)

    knn = models.KnnModel(kind="knn", params=models.KnnParams(n_neighbors=3))
    kfold = models.KFoldSplit(kind="kfold")
    spec = models.Spec(datasets=[models.DatasetSpec(id=dataset.id)], splits=[kfold], models=[knn])
    assert call("experiments.plan_experiment", body=spec).fits == 20
    experiment = call("experiments.submit_experiment", body=spec)
    while experiment.status not in FINAL:
        experiment = call("experiments.get_experiment", experiment.id, prefer="wait=10")
    assert experiment.spec.models[0].params.n_neighbors == 3
    assert call("results.list_summary", experiment.id).items[0].test["accuracy"].value == 1

    pages = [call("results.list_predictions", experiment.id, model="knn", limit=25)]
    while pages[-1].next_:
        cursor = pages[-1].next_.rpartition("cursor=")[2]
        pages.append(call("results.list_predictions", experiment.id, model="knn", limit=25, cursor=cursor))
    assert sorted(item.row for page in pages for item in page.items) == list(range(60))
    assert len(pd.read_parquet(call("results.download_folds_parquet", experiment.id).payload)) == 20

    refusal = call("experiments.submit_experiment", body=models.Spec(datasets=["nothing"]))
    assert (refusal.status, refusal.errors[0].pointer) == (422, "/datasets/0/id")


def operations(openapi):
    return [operation for path in openapi["paths"].values() for operation in path.values()]


def test_operation_ids_are_distinct_and_name_no_path(openapi):
    ids = [operation["operationId"] for operation in operations(openapi)]
    assert len(set(ids)) == len(ids)
    assert not [it for it in ids if "v1" in it]


def test_every_json_answer_has_a_type_and_an_example_of_that_type(openapi):
    answers = {
        str(content): (operation["operationId"], content)
        for operation in operations(openapi)
        for answer in operation["responses"].values()
        for media_type, content in answer.get("content", {}).items()
        if media_type.endswith("json")
    }
    for name, content in answers.values():
        assert "$ref" in content["schema"], name
        schema = content["schema"] | {"components": openapi["components"]}
        assert jsonschema_rs.is_valid(schema, content.get("example")), (
            f"{name}: run python -m tests.saved.remake"
        )

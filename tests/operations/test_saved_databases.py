"""A database of each release opens whole after migrating. `python -m tests.saved.remake` saves this one's."""

import io
import json
import zipfile

import pandas as pd
import pytest

from tests.harness.stacks import Embedded
from tests.saved.remake import FOLDER, stored_answer


def kept_of(now, then):
    """A later release may add fields."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: kept_of(now[key], then[key]) for key in now.keys() & then.keys()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(kept_of, now, then))
    return now


@pytest.mark.parametrize("saved", sorted(FOLDER.glob("*.zip")), ids=lambda it: it.stem)
def test_a_saved_database_answers_as_it_did_and_takes_new_work(saved, tmp_path):
    with zipfile.ZipFile(saved) as archive:
        archive.extract("foldwise.db", tmp_path / "data")
        answers = json.loads(archive.read("answers.json"))
    (experiment,) = answers["/v1/experiments"]
    links, upload = experiment["links"], experiment["spec"]["datasets"][0]["id"]
    with Embedded(tmp_path, workers=1) as stack:
        client = stack.client
        for path, then in answers.items():
            assert kept_of(stored_answer(client, path), then) == then, path
        table = pd.read_parquet(io.BytesIO(client.get(f"/v1/datasets/{upload}.parquet").content))
        assert len(table) == len(answers[f"/v1/datasets/{upload}/rows"])
        for url in (
            f"{links['self']}/reproduce.py",
            answers[links["models"]][0]["url"],
            answers[links["plots"]][0]["url"],
        ):
            assert client.get(url).status_code == 200, url

        again = client.run(experiment["spec"] | {"reuse": False, "diagnostics": []})
        assert [row["predicted"] for row in again.table("predictions")] == [
            row["predicted"] for row in answers[links["predictions"]]
        ]

"""Pages and exports that stay small whatever their items hold, and the list of datasets."""

import io
import secrets

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.harness.client import checked

FULL_PAGE = 8 * 2**20


def read_pages(api, url, **query):
    responses = [api.get(url, params=query)]
    while following := checked(responses[-1])["next"]:
        responses.append(api.get(following))
    return responses


def test_a_page_of_large_predictions_ends_early_and_the_next_ones_have_the_rest(api):
    labels = [f"{number}-{'x' * 150}" for number in range(100)]
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=600), "y": labels * 6})
    spec = {
        "datasets": [api.upload(table)["id"]],
        "splits": [{"kind": "kfold", "folds": 2}],
        "models": ["lda"],
    }

    first, last = read_pages(api, f"{api.run(spec).url}/predictions", limit=10_000, model="lda")

    assert FULL_PAGE <= len(first.content) < 1.01 * FULL_PAGE
    assert sorted(item["row"] for item in first.json()["items"] + last.json()["items"]) == list(range(600))


def test_an_export_of_many_classes_is_written_in_few_row_groups(api):
    table = pd.DataFrame(
        {"x": np.random.default_rng(0).normal(size=3_000), "y": [f"k{n}" for n in range(300)] * 10}
    )
    spec = {
        "datasets": [api.upload(table)["id"]],
        "splits": [{"kind": "kfold", "folds": 2}],
        "models": ["lda"],
    }

    content = api.get(f"{api.run(spec).url}/predictions.parquet", params={"model": "lda"}).content

    file = pq.ParquetFile(io.BytesIO(content))
    assert file.num_row_groups == 1
    assert sorted(file.read()["row"].to_pylist()) == list(range(3_000))


def test_datasets_are_found_by_a_part_of_their_name_and_listed_briefly(stack):
    api, mark = stack.client, secrets.token_hex(4)
    content = pd.DataFrame(np.eye(10)).add_prefix("x").to_csv(index=False)
    names = [f"{mark} Größe (1).csv", f"{mark} größe 2.csv", f"{mark} 100%.csv"]
    ids = [
        checked(api.post("/v1/datasets", content=content, params={"name": name}), 201)["id"] for name in names
    ]

    def find(**query):
        return [item["id"] for item in api.all_items("/v1/datasets", brief=True, **query)]

    assert find(search=mark, limit=2) == ids[::-1]
    assert find(search=f"{mark} größe".title()) == [ids[1], ids[0]]
    assert find(search=f"{mark} Größe (") == find(search=ids[0]) == [ids[0]]
    assert find(search=f"{mark}%") == find(search=mark, builtin=True) == []
    assert "iris" in set(find(builtin=True)) - set(find(builtin=False))
    (whole,), (brief,) = (
        api.all_items("/v1/datasets", search=ids[0], brief=brief) for brief in (False, True)
    )
    assert whole == checked(api.get(f"/v1/datasets/{ids[0]}"))
    assert (brief.pop("column_count"), brief.pop("first_columns")) == (10, [f"x{n}" for n in range(8)])
    assert brief == {name: whole[name] for name in ("id", "name", "sha256", "rows", "builtin", "created_at")}


def test_a_list_of_large_descriptions_comes_in_several_pages(api):
    mark = secrets.token_hex(4)
    content = ",".join(f"{'name' * 750}{number}" for number in range(100)) + f"\n{'1,' * 99}2" * 3
    ids = [checked(api.post(f"/v1/datasets?name={mark}", content=content), 201)["id"] for _ in range(30)]

    pages = read_pages(api, "/v1/datasets", search=mark)

    assert len(pages) == 2
    assert [item["id"] for page in pages for item in page.json()["items"]] == ids[::-1]
    for dataset_id in ids:
        api.delete(f"/v1/datasets/{dataset_id}")


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("/v1/datasets", "GET, POST"), ("/v1/experiments/0123", "DELETE, GET"), ("/v1/plans", "POST")],
)
def test_a_wrong_method_is_told_all_the_right_ones(api, path, allowed):
    response = api.put(path)
    assert (response.status_code, response.headers["allow"]) == (405, allowed)

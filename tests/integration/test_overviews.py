"""What the workbench reads: overviews, the search, standings, and errors as pages."""

import pytest

from foldwise.api.standings import Standings
from foldwise.results.overview import Overview
from tests.harness.client import checked, wait_until
from tests.oracle import tables

OF_BROWSER = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
MODELS = ["dummy", "lda", {"kind": "tricks", "params": {"does": "fail"}}, "naive_bayes"]


@pytest.fixture(scope="module")
def leaking(api):
    frame = tables.mixed().rename(columns={"target": "Größe"})
    upload, test = (
        api.upload(frame.assign(answer=frame["Größe"] * 2), name) for name in ("Äpfel (1).csv", "rest")
    )
    dataset = {"id": upload["id"], "target": "Größe", "test": test["id"]}
    spec = {
        "name": "Überblick 50%",
        "tags": {"farm": "north"},
        "datasets": [dataset],
        "models": ["dummy", "lda"],
    }
    return api.run(spec)


@pytest.fixture(scope="module")
def two_datasets(api):
    return api.run({"datasets": ["wine", "iris"], "splits": ["holdout", "kfold"], "models": MODELS})


def find_overview(api, experiment):
    (overview,) = api.all_items("/v1/overviews", search=experiment["id"])
    assert overview.keys() == Overview.model_validate(overview).model_dump().keys()
    return overview


def test_an_overview_has_the_target_the_leader_and_the_gravest_finding(api, leaking):
    overview, best = find_overview(api, leaking), leaking.summary()["lda"]
    assert [(each["name"], each["target"]) for each in overview["datasets"]] == [("Äpfel (1).csv", "Größe")]
    assert overview["leader"] == {"model": "lda", "value": best["test"]["f1_macro"]["value"]}
    assert overview["gravest_finding"]["severity"] == "critical"
    assert overview["gravest_finding"]["code"] in leaking["conclusion"]


def test_over_several_datasets_the_leader_has_the_best_mean_rank(api, two_datasets):
    best = min(two_datasets.table("rankings", split="kfold"), key=lambda row: row["mean_rank"])
    assert find_overview(api, two_datasets)["leader"] == {"model": best["model"], "value": None}


@pytest.mark.parametrize("route", ["/v1/overviews", "/v1/experiments"])
def test_a_search_matches_every_word_as_text_in_any_case(stack, route):
    api = stack.client
    upload = api.upload(tables.mixed().rename(columns={"target": "Größe"}), "Äpfel (1).csv")["id"]
    spec = {"name": "Überblick 50%", "tags": {"farm": "north"}, "models": ["lda"], "splits": ["holdout"]}
    experiment = api.run(spec | {"datasets": [{"id": upload, "target": "Größe"}]})

    def finds(search):
        return experiment["id"] in [item["id"] for item in api.all_items(route, search=search)]

    assert all(map(finds, ["üBERBLICK", "äpfel (1) GRÖße", "50%", "farm:north", experiment["id"]]))
    assert not any(map(finds, ["äpfel birnen", "Ü.*k", "Ü%k", "[", "colour"]))


def test_standings_rank_one_leaderboard_with_the_leaders_verdicts(api, two_datasets):
    place = {"dataset": "iris", "split": "holdout"}
    standings = checked(api.get(f"{two_datasets.url}/standings", params=place))
    Standings.model_validate(standings)
    summary, entries = two_datasets.summary(**place), standings["entries"]
    assert [entry["rank"] for entry in entries] == [
        *sorted(filter(None, (row["rank"] for row in summary.values()))),
        None,
    ]
    for entry in entries[:-1]:
        score = summary[entry["model"]]["test"]["f1_macro"]
        assert [entry[name] for name in ("value", "low", "high")] == [
            score["value"],
            score["low"],
            score["high"],
        ]
    verdicts = {entry["model"]: entry["leader_is"] for entry in entries}
    assert (standings["leader"], verdicts["lda"], verdicts["dummy"], verdicts["tricks"]) == (
        "lda",
        None,
        "better",
        None,
    )
    assert "asked to fail" in entries[-1]["error"]

    main = checked(api.get(f"{two_datasets.url}/standings"))
    assert (main["dataset"], main["split"]) == ("wine", "kfold")
    refused = checked(api.get(f"{two_datasets.url}/standings", params={"split": "kfolds"}), 422)
    assert 'Did you mean "kfold"?' in refused["detail"]


def test_standings_give_the_mean_of_the_folds_that_are_done(stack):
    api = stack.client
    sleepy = {"kind": "tricks", "params": {"sleep": 0.05}}
    experiment = api.submit(
        {"datasets": ["iris"], "splits": [{"kind": "kfold", "repeats": 100}], "models": [sleepy]}
    )
    wait_until(lambda: len(experiment.table("folds", model="tricks")) > 2)
    checked(api.post(f"{experiment.url}/cancel"))
    scores = [fold["test"]["f1_macro"] for fold in experiment.table("folds", model="tricks")]
    entries = checked(api.get(f"{experiment.url}/standings"))["entries"]
    (entry,) = (entry for entry in entries if entry["model"] == "tricks")
    assert (entry["folds"], entry["folds_done"], entry["value"]) == (1000, len(scores), None)
    assert entry["mean_so_far"] == pytest.approx(sum(scores) / len(scores))
    assert entries[0] == entry
    assert find_overview(api, experiment)["leader"] is None


def test_an_error_is_a_page_for_a_browser_and_json_for_a_program(api):
    path = "/v1/experiments/<b>gone/report.html"
    page = api.get(path, headers=OF_BROWSER)
    assert (page.status_code, "&lt;b&gt;gone" in page.text, 'href="../../../"' in page.text) == (
        404,
        True,
        True,
    )
    # The default of Java's HttpURLConnection.
    checked(api.get(path, headers={"Accept": "text/html, image/gif, image/jpeg, */*; q=0.2"}), 404)
    assert checked(api.get("/v1/datasets/iris", headers=OF_BROWSER))["rows"] == 150


def test_the_examples_of_errors_in_the_api_docs_belong_to_their_routes(api, leaking):
    paths = checked(api.get("/openapi.json"))["paths"]

    def example(path, method, status):
        return paths[path][method]["responses"][status]["content"]["application/problem+json"]["example"][
            "detail"
        ]

    unknown = {"datasets": "9f2c51d07a3be648", "experiments": "5b1e0c77d2a94f30"}
    for path, operations in paths.items():
        for method in operations if "{id}" in path and "{number}" not in path else ():
            url = path.format(id=unknown[path.split("/")[2]], name="roc-0")
            assert example(path, method, "404") == checked(api.request(method, url), 404)["detail"], path
    in_use = checked(api.delete(f"/v1/datasets/{leaking['spec']['datasets'][0]['id']}"), 409)["detail"]
    in_use = in_use.replace(leaking["id"], unknown["experiments"])
    conflicts = [
        (path, method)
        for path in paths
        for method in paths[path]
        if "409" in paths[path][method]["responses"]
    ]
    assert [route for route in conflicts if example(*route, "409") == in_use] == [
        ("/v1/datasets/{id}", "delete")
    ]

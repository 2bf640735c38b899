"""The routes of each result table: in pages of JSON, and whole as a file."""

import io
import math
import tempfile
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi import Path as InPath
from pydantic import create_model
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import URL

from foldwise.api.answers import Page
from foldwise.api.downloads import Download, GrowingDownload, file_route_options
from foldwise.api.paging import Id, Paging, read_result_page
from foldwise.api.problems import documented
from foldwise.api.services import AppServices, Services
from foldwise.operations import Operations
from foldwise.refusal import Refusal
from foldwise.results.tables import TABLES, ResultTable
from foldwise.scratch import scratch_folder
from foldwise.store import diagnostics, experiments
from foldwise.store.status import ACTIVE

router = APIRouter(prefix="/v1/experiments/{id}", tags=["results"], responses=documented(404))

ModelNumber = Annotated[int, InPath(ge=0, lt=2**31, description="From the table `models`.")]

_SMALL_EXPORT_VALUES = 300_000
_MODEL_BYTES_IN_MEMORY = 2**23
_EXPORT = (
    "The whole table, flat: `test.accuracy` is `test_accuracy`. The header `Foldwise-Complete` is false if "
    "the experiment was still running."
)


@router.get("/reproduce.py", responses=documented(409), **file_route_options(".py"))
async def download_script(id: Id, services: AppServices) -> Response:
    """A script in plain scikit-learn that prints each model's `metric`."""
    script = await services.pool.run(Operations.make_script, id)
    return Download(io.BytesIO(script.encode()), "reproduce.py")


@router.get("/models/{number}.skops", **file_route_options(".skops"))
def download_model(id: Id, number: ModelNumber, services: AppServices) -> Response:
    """It loads with `skops.io.load`, and predicts labels from the dataset's columns."""
    with services.database.read() as connection:
        file = diagnostics.final_model(connection, experiments.get(connection, id).number, number)
    if file is None:
        raise Refusal(f"The experiment has no final model {number}. Its table `models` lists them.", 404)
    # A large one waits on disk, so that slow clients do not each hold it in memory.
    spool = tempfile.SpooledTemporaryFile(_MODEL_BYTES_IN_MEMORY)  # noqa: SIM115
    spool.write(file)
    return Download(spool, f"{number}.skops")


def _read_page(operations: Operations, *arguments: Any) -> Response:
    return read_result_page(operations.database, *arguments)


def _add_pages(name: str, table: ResultTable) -> None:
    query: Any = create_model("Selection", __base__=(Paging, table.filters))

    async def read(
        request: Request, id: Id, selection: Annotated[query, Query()], services: AppServices
    ) -> Response:
        selected = selection.model_dump(exclude_none=True)
        arguments = (id, name, selected, URL(str(request.url)), str(request.base_url))
        if table.is_heavy(selected):
            return await services.pool.run(_read_page, *arguments)
        return await run_in_threadpool(read_result_page, services.database, *arguments)

    model = Page[table.item]  # type: ignore[name-defined]
    router.get(f"/{name}", name=f"list_{name}", response_model=model, description=table.description)(read)


def _add_file(name: str, suffix: str) -> None:
    query: Any = TABLES[name].filters

    async def download(
        request: Request, id: Id, filters: Annotated[query, Query()], services: AppServices
    ) -> Response:
        headers = {"Foldwise-Complete": str(await run_in_threadpool(_has_ended, services, id)).lower()}
        wanted = filters.model_dump(exclude_none=True)
        export = (Operations.export, id, name, wanted, str(request.base_url))

        with scratch_folder() as folder:
            file = folder / f"{name}{suffix}"
            # A table's size is not known ahead, and a small one should not wait behind long exports.
            if await services.pool.run(*export, file, _SMALL_EXPORT_VALUES):
                # Once open it outlives its folder, and nothing is left behind however the download ends.
                return Download(file.open("rb"), file.name, headers)
        return GrowingDownload(
            lambda file: services.pool.run_long(*export, file, math.inf), name + suffix, headers
        )

    route = f"download_{name}_{suffix[1:]}"
    router.get(f"/{name}{suffix}", name=route, description=_EXPORT, **file_route_options(suffix))(download)


def _has_ended(services: Services, experiment_id: str) -> bool:
    with services.database.read() as connection:
        return experiments.get(connection, experiment_id).status not in ACTIVE


for table_name, result_table in TABLES.items():
    _add_pages(table_name, result_table)
    _add_file(table_name, ".csv")
    _add_file(table_name, ".parquet")

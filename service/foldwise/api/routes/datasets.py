"""Routes for datasets."""

import shutil
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import anyio
import orjson
from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict, Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import URL, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from foldwise.api.answers import Dataset, Json, Page, RowPage
from foldwise.api.bodies import limited_stream
from foldwise.api.downloads import Download, file_route_options
from foldwise.api.paging import Id, Paging, fetch_newest, page
from foldwise.api.problems import documented
from foldwise.api.services import AppServices, Services
from foldwise.ingest.description import ReadOptions
from foldwise.ingest.too_large import TooLarge
from foldwise.operations import Operations
from foldwise.refusal import Refusal, listing
from foldwise.results.descriptions import describe_dataset
from foldwise.results.items import Answer
from foldwise.scratch import scratch_folder
from foldwise.spec.base import Name, Text
from foldwise.store import datasets, deletion
from foldwise.store.database import AnyRow

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_SMALL_UPLOAD_BYTES = 2**21
_SMALL_TABLE = {"max_upload_bytes": 2**23, "max_rows": 1_000_000, "max_columns": 5_000}
_FORM_OVERHEAD_BYTES = 2**12
_MOST_VALUES_IN_PAGE = 1_000_000
_FIRST_COLUMNS = 8
_FILE = {"type": "string", "format": "binary"}
_UPLOAD_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
        "application/octet-stream": {"schema": _FILE},
    },
}


class UploadOptions(ReadOptions):
    model_config = ConfigDict(extra="forbid")

    name: Name | None = Field(default=None, description="Default: the file's name.")


class DatasetQuery(Paging):
    search: Text | None = Field(
        default=None, description="A part of the name, in any letter case, or the id."
    )
    builtin: bool | None = None
    brief: bool = Field(
        default=False, description="Gives the first columns' names in place of the description."
    )


class BriefDataset(Answer):
    id: str = Field(examples=["9f2c51d07a3be648"])
    name: str = Field(examples=["titanic.csv"])
    sha256: str
    rows: int
    column_count: int
    first_columns: list[str] = Field(description=f"The names of the first {_FIRST_COLUMNS}.")
    builtin: bool
    created_at: datetime


class DatasetPage(Page[Dataset | BriefDataset]):
    """Its items are brief if the query asks for that."""


@router.post(
    "",
    status_code=201,
    response_model=Dataset,
    responses=documented(400, 408, 413, 415),
    openapi_extra={"requestBody": _UPLOAD_BODY},
)
async def upload_dataset(
    request: Request, options: Annotated[UploadOptions, Query()], services: AppServices
) -> Response:
    """Send the file as the multipart field `file`, or as the whole body."""
    with scratch_folder() as folder:
        upload = folder / "upload"
        file_name = await _receive(request, upload, services.settings.max_upload_bytes)
        reading = ReadOptions(**options.model_dump(exclude={"name"}))
        dataset_id = await _store(services, upload, options.name or file_name or "dataset", reading)
    dataset = await run_in_threadpool(_find, services, dataset_id)
    return Json(describe_dataset(dataset), 201, {"Location": f"{router.prefix}/{dataset_id}"})


async def _store(services: Services, upload: Path, name: str, options: ReadOptions) -> str:
    """Read the file into a dataset, and give its id. A small table does not wait behind long work."""
    store = (Operations.store_upload, upload, name, options)
    if upload.stat().st_size < _SMALL_UPLOAD_BYTES:
        # Only reading a file tells what it stands for. Under tight limits, that stops early if it is much.
        limits = {limit: min(most, getattr(services.settings, limit)) for limit, most in _SMALL_TABLE.items()}
        with suppress(TooLarge):
            return await services.pool.run(*store, services.settings.model_copy(update=limits))
    return await services.pool.run_long(*store)


async def _receive(request: Request, upload: Path, most_bytes: int) -> str | None:
    """Write the uploaded file to disk, and give its name if it came with one."""
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    stream = limited_stream(request, most_bytes + is_form * _FORM_OVERHEAD_BYTES, "max_upload_bytes")
    if not is_form:
        async with await anyio.open_file(upload, "wb") as target:
            async for piece in stream:
                await target.write(piece)
        return None
    try:
        form = await MultiPartParser(request.headers, stream, max_files=1, max_fields=10).parse()
    except (MultiPartException, ValueError) as error:
        raise Refusal(f"The multipart body cannot be read: {error}", 400) from None
    try:
        file = form.get("file")
        if not isinstance(file, UploadFile) or len(form) > 1:
            found = 'text in "file", and no file' if isinstance(file, str) else listing(form) or "no field"
            raise Refusal(
                f'The form has {found}. It should have one file, named "file", as `curl -F file=@data.csv` '
                "sends it, with the @. Options go in the query."
            )
        with upload.open("wb") as copy:
            await run_in_threadpool(shutil.copyfileobj, file.file, copy, 2**20)
        return PureWindowsPath(file.filename or "").name.replace("\0", "")[:200]
    finally:
        await form.close()


@router.get("", response_model=DatasetPage)
def list_datasets(
    request: Request, query: Annotated[DatasetQuery, Query()], services: AppServices
) -> Response:
    """Newest first, the built-in ones last."""
    describe = _describe_briefly if query.brief else describe_dataset
    with services.database.read() as connection:
        fetch = partial(datasets.newest_first, connection, search=query.search, builtin=query.builtin)
        return page(
            request.url, query, (((row.number,), describe(row)) for row in fetch_newest(fetch, query))
        )


def _describe_briefly(dataset: AnyRow) -> dict[str, Any]:
    whole = describe_dataset(dataset)
    names = [column["name"] for column in whole["columns"]]
    whole |= {"column_count": len(names), "first_columns": names[:_FIRST_COLUMNS]}
    return {field: whole[field] for field in BriefDataset.model_fields}


@router.get("/{id}.parquet", responses=documented(404, 409), **file_route_options(".parquet"))
def download_dataset(id: Id, services: AppServices) -> Response:
    """The table as it was read, with its columns' types."""
    dataset = _find(services, id)
    return Download(datasets.StoredFile(services.database, dataset.sha256), f"{dataset.id}.parquet")


@router.get("/{id}", response_model=Dataset, responses=documented(404))
def get_dataset(id: Id, services: AppServices) -> Response:
    return Json(describe_dataset(_find(services, id)))


@router.get("/{id}/rows", response_model=RowPage, responses=documented(404, 409))
async def list_dataset_rows(
    request: Request, id: Id, paging: Annotated[Paging, Query()], services: AppServices
) -> Response:
    """The rows as they were read, by column name. A page of a wide table holds fewer than `limit`."""
    dataset = await run_in_threadpool(_find, services, id)
    width = len(orjson.loads(dataset.description)["columns"])
    paging = paging.model_copy(update={"limit": min(paging.limit, max(1, _MOST_VALUES_IN_PAGE // width))})
    return await services.pool.run(_read_page_of_rows, dataset.sha256, paging, URL(str(request.url)))


def _read_page_of_rows(operations: Operations, sha256: str, paging: Paging, url: URL) -> Response:
    start = paging.since[0]
    rows = operations.read_rows(sha256, start, paging.limit + 1)
    return page(url, paging, (((position,), row) for position, row in enumerate(rows, start)))


@router.delete("/{id}", status_code=204, responses=documented(404, 409))
def delete_dataset(id: Id, services: AppServices) -> None:
    """Refused while an experiment uses it."""
    deletion.delete_dataset(services.database, id)


def _find(services: Services, dataset_id: str) -> AnyRow:
    with services.database.read() as connection:
        return datasets.get(connection, dataset_id)

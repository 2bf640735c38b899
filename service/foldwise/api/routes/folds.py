"""Routes for the folds of a spec, on which a model can be fitted elsewhere."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from foldwise.api.downloads import Download, GrowingDownload, file_route_options
from foldwise.api.problems import documented
from foldwise.api.routes.experiments import SPEC_BODY, read_spec_body
from foldwise.api.services import AppServices
from foldwise.operations import Operations
from foldwise.scratch import scratch_folder

router = APIRouter(prefix="/v1/plans", tags=["experiments"], responses=documented(409, 413))

_FEW_LINES = 200_000


class FoldOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    actual: bool = Field(
        default=False, description="Adds the column `actual`: each row's target, as it is scored."
    )


def _add_file(suffix: str) -> None:
    async def download(
        request: Request, options: Annotated[FoldOptions, Query()], services: AppServices
    ) -> Response:
        """A line for each row of each fold: `dataset`, `split`, `repeat`, `fold`, `part` and `row`.

        `part` is train or test. Adding models of the kind `predictions` to the spec does not change its folds.
        """
        folds = await services.pool.run(Operations.plan_folds, await read_spec_body(request, services))
        export, name = (Operations.export_folds, folds, options.actual), f"folds{suffix}"
        if folds.lines > _FEW_LINES:
            return GrowingDownload(partial(services.pool.run_long, *export), name, {})
        with scratch_folder() as folder:
            await services.pool.run(*export, folder / name)
            return Download((folder / name).open("rb"), name)

    route = file_route_options(suffix)
    route["openapi_extra"] |= SPEC_BODY
    router.post(f"/folds{suffix}", name=f"download_planned_folds_{suffix[1:]}", **route)(download)


_add_file(".parquet")
_add_file(".csv")

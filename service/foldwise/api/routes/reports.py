"""Routes for pictures, the report and tables for a paper. The pool makes each once, and the database keeps it."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response
from starlette.concurrency import run_in_threadpool

from foldwise.api.paging import Id
from foldwise.api.problems import documented
from foldwise.api.services import AppServices, Services
from foldwise.operations import Operations
from foldwise.results.gallery import LATEX, MARKDOWN, REPORT
from foldwise.store import experiments, renderings

router = APIRouter(prefix="/v1/experiments/{id}", tags=["results"], responses=documented(404))

PlotName = Annotated[
    str, Path(pattern=r"^[a-z0-9_-]{1,60}$", description="From the table `plots`.", examples=["roc-0"])
]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
    # A resume changes what is at the same address.
    "Cache-Control": "private, no-cache",
}
_MEDIA_TYPES = {
    "html": "text/html",
    "svg": "image/svg+xml",
    "png": "image/png",
    "pdf": "application/pdf",
    "md": "text/markdown",
    "tex": "text/x-tex",
}


def _as_file(suffix: str) -> dict[str, Any]:
    # Client generators know no PDF, and would leave the answer out if it had no other type.
    media_types = ["application/octet-stream"] * (suffix == "pdf") + [_MEDIA_TYPES[suffix]]
    content = {media_type: {"schema": {"type": "string", "format": "binary"}} for media_type in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


@router.get(f"/{REPORT}", **_as_file("html"))
async def get_report(id: Id, services: AppServices) -> Response:
    """One file, which opens with no network and prints to PDF."""
    return await _serve(services, id, REPORT)


@router.get(f"/{MARKDOWN}", **_as_file("md"))
async def get_leaderboard_as_markdown(id: Id, services: AppServices) -> Response:
    """Datasets × models on `metric`, for each split. The best is bold, and † marks those it is not shown to beat."""
    return await _serve(services, id, MARKDOWN)


@router.get(f"/{LATEX}", **_as_file("tex"))
async def get_leaderboard_as_latex(id: Id, services: AppServices) -> Response:
    """The tables of `leaderboard.md`, for `\\input`. They need no package."""
    return await _serve(services, id, LATEX)


@router.get("/plots/{name}.svg", **_as_file("svg"))
async def get_plot_as_svg(id: Id, name: PlotName, services: AppServices) -> Response:
    return await _serve(services, id, f"{name}.svg")


@router.get("/plots/{name}.png", **_as_file("png"))
async def get_plot_as_png(id: Id, name: PlotName, services: AppServices) -> Response:
    return await _serve(services, id, f"{name}.png")


@router.get("/plots/{name}.pdf", **_as_file("pdf"))
async def get_plot_as_pdf(id: Id, name: PlotName, services: AppServices) -> Response:
    return await _serve(services, id, f"{name}.pdf")


async def _serve(services: Services, experiment_id: str, name: str) -> Response:
    content = await run_in_threadpool(_find_stored, services, experiment_id, name)
    if content is None:
        content = await services.pool.run_long(Operations.render, experiment_id, name, apart=True)
    return Response(content, headers=_HEADERS, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])


def _find_stored(services: Services, experiment_id: str, name: str) -> bytes | None:
    with services.database.read() as connection:
        return renderings.find(connection, experiments.get(connection, experiment_id).number, name)

"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute

from foldwise.api import examples, problems
from foldwise.api.middleware import access
from foldwise.api.middleware.problem_pages import ProblemPages
from foldwise.api.middleware.tracing import Tracing
from foldwise.api.pool import Pool
from foldwise.api.routes import (
    catalog,
    comparisons,
    datasets,
    experiments,
    folds,
    front,
    health,
    monitoring,
    overviews,
    reports,
    results,
)
from foldwise.api.services import Services
from foldwise.operations import Operations
from foldwise.settings import Settings
from foldwise.store.database import UNAVAILABLE


def create_app(settings: Settings, make_pool: type[Pool] = Pool) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        services = app.state.services = Services(settings, make_pool(settings))
        try:
            await services.pool.warm_up()
            # If the database is unavailable now, the first requests do these.
            with suppress(*UNAVAILABLE, TimeoutError):
                await services.key_cache.refresh()
                await services.pool.run(Operations.add_builtins)
            yield
        finally:
            services.close()

    app = FastAPI(
        title="Foldwise",
        version=version("foldwise"),
        summary="Evaluates classifiers honestly: post a spec, poll it, pull the results.",
        lifespan=lifespan,
        # curl shows nothing of a redirect, and behind a proxy it could name the wrong scheme.
        redirect_slashes=False,
        docs_url=None,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
    )
    problems.install(app)
    resources = (datasets, experiments, overviews, folds, results, comparisons, reports, catalog)
    routers = [module.router for module in resources]
    for router in routers:
        app.include_router(router, responses=problems.documented(422, 429, 503))
    app.state.paths = [
        route.path for router in routers for route in router.routes if isinstance(route, APIRoute)
    ]
    app.include_router(health.router)
    app.include_router(monitoring.router)
    front.install(app)
    app.add_middleware(access.AccessControl)
    app.add_middleware(ProblemPages)
    app.add_middleware(Tracing)
    # Made when it is first asked for, since that takes a third of a start.
    app.openapi = cache(partial(_document, app))  # type: ignore[method-assign]
    return app


def _document(app: FastAPI) -> dict[str, Any]:
    document = FastAPI.openapi(app)
    for module in (access, problems, examples):
        module.add_to_openapi(document)
    return document

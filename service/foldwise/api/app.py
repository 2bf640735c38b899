"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI

from foldwise.api import (
    access,
    catalog,
    datasets,
    examples,
    experiments,
    front,
    health,
    monitoring,
    problems,
    reports,
    results,
)
from foldwise.api.services import Services
from foldwise.api.tracing import Tracing
from foldwise.settings import Settings
from foldwise.store.database import UNAVAILABLE


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        services = app.state.services = Services(settings)
        try:
            # If the database is away now, the first request reads the keys.
            with suppress(*UNAVAILABLE, TimeoutError):
                await services.keyring.refresh()
            await services.pool.warm_up()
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
    for module in (datasets, experiments, results, reports, catalog):
        app.include_router(module.router, responses=problems.documented(422, 429, 503))
    app.include_router(health.router)
    app.include_router(monitoring.router)
    front.install(app)
    app.add_middleware(access.Guard)
    app.add_middleware(Tracing)
    access.describe_in(app.openapi())
    problems.describe_in(app.openapi())
    examples.describe_in(app.openapi())
    return app

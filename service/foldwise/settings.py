"""Everything that an operator can set, read from FOLDWISE_* variables."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import BaseModel, Field, PositiveInt, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError
from pydantic_settings import BaseSettings, SettingsConfigDict

_EXAMPLE_URLS = {
    "database_url": "postgresql://user:password@host:5432/name",
    "broker_url": "redis://:password@host:6379/0",
}
# kombu fails on any other option.
_REDIS_OPTION = (
    r"(ssl_(ca_certs|certfile|keyfile)=[^&]+|ssl_cert_reqs=(required|none|CERT_REQUIRED|CERT_NONE)"
    r"|ssl_check_hostname=(true|false)|virtual_host=\d+)"
)
_URL_FORMS = {
    "database_url": r"(postgres|postgresql|postgresql\+psycopg)://.*",
    "broker_url": rf"(rediss?://[^/?;]*(/\d*)?|redis\+socket://[^?;]+)([?&]{_REDIS_OPTION})*",
}


class Limits(BaseModel):
    """Past one of these, a request is refused."""

    max_upload_bytes: PositiveInt = Field(default=2 * 2**30, description="Size of a file after unpacking.")
    max_rows: PositiveInt = Field(default=10_000_000, description="Rows in a dataset.")
    max_columns: PositiveInt = Field(default=50_000, description="Columns in a dataset.")
    max_expansion: PositiveInt = Field(default=128, description="MiB that each MiB of a file may stand for.")
    max_text_bytes: PositiveInt = Field(
        default=8 * 2**20, description="Size of a text in a dataset, or a line."
    )
    max_classes: PositiveInt = Field(default=1_000, description="Classes of a target.")
    max_datasets: PositiveInt = Field(default=100, description="Datasets in a spec.")
    max_splits: PositiveInt = Field(default=20, description="Splits in a spec.")
    max_models: PositiveInt = Field(default=500, description="Models in a spec, with sweeps written out.")
    max_cells: PositiveInt = Field(default=10_000, description="Datasets × splits × models in a spec.")
    max_candidates: PositiveInt = Field(default=10_000, description="Tuning candidates of a model.")
    max_fits: PositiveInt = Field(default=2_000_000, description="Fits in a spec, inner ones included.")
    max_repeated_rows: PositiveInt = Field(default=100_000_000, description="Rows × repeats of a split.")
    max_permuted_columns: PositiveInt = Field(default=2_000, description="Features, with `importance`.")
    max_spec_bytes: PositiveInt = Field(default=4 * 2**20, description="Size of a spec's JSON.")
    max_spec_values: PositiveInt = Field(default=250_000, description="Values in a spec's JSON.")
    max_spec_depth: PositiveInt = Field(default=32, description="Levels of nesting in a spec's JSON.")
    max_waiting_requests: PositiveInt = Field(
        default=500,
        description="Requests that one API holds for `Prefer: wait`, and again for a free process.",
    )
    max_queued_experiments: PositiveInt = Field(
        default=10_000, description="Experiments that have not ended."
    )


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="FOLDWISE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=lambda: user_data_path("foldwise", appauthor=False))
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    api_processes: int = Field(default=2, ge=2)
    api_idle_seconds: PositiveInt = 5
    client_timeout_seconds: PositiveInt = 60
    worker_memory_bytes: PositiveInt | None = None
    workers_per_machine: PositiveInt = 1
    lease_seconds: float = Field(default=15, ge=2)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("database_url", "broker_url")
    @classmethod
    def _check_url(cls, url: str | None, info: ValidationInfo) -> str | None:
        """Refuse a malformed URL here, since a driver's own error could quote its password."""
        name = str(info.field_name)
        if url is None or (re.fullmatch(_URL_FORMS[name], url) and _is_well_formed(url)):
            return url
        rule = (
            "It should be like {example}, with the password percent-encoded "
            "and only the options of docs/reference/settings.md"
        )
        raise PydanticCustomError("url", rule, {"example": _EXAMPLE_URLS[name]})


def _is_well_formed(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.port != 0 and url.count("@") == parts.netloc.count("@") <= 1
    except ValueError:
        return False

import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from foldwise.settings import Settings

PAGE = Path(__file__).parents[2] / "docs/reference/settings.md"
DOCUMENTED = dict(re.findall(r"^\| `FOLDWISE_(\w+)` \| (.*?) \|", PAGE.read_text(), re.MULTILINE))


def test_every_setting_is_documented_and_no_other():
    assert {name.lower() for name in DOCUMENTED} == set(Settings.model_fields)


def test_the_documented_defaults_are_the_real_ones():
    defaults = {
        name: it.default
        for name, it in Settings.model_fields.items()
        if isinstance(it.default, int | float | str)
    }
    assert {name: DOCUMENTED[name.upper()].replace(",", "") for name in defaults} == {
        name: str(default) for name, default in defaults.items()
    }


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("broker_url", "redis://:hidden@host/name"),
        ("broker_url", "redis://:hidden@host/0?socket_timeout=4"),
        ("broker_url", "rediss://:hidden@host/0?ssl_cert_reqs=require"),
        ("broker_url", "redis://:hidden;word@host/0"),
        ("database_url", "sqlite://"),
    ],
)
def test_a_url_that_its_driver_would_fail_on_is_refused_without_its_password(name, url):
    with pytest.raises(ValidationError, match="It should be like") as refused:
        Settings(**{name: url})
    assert "hidden" not in str(refused.value)

import re
from pathlib import Path

from foldwise.settings import Settings

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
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

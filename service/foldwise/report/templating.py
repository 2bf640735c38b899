"""Fills the templates of the report. Every value is escaped."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from foldwise.report import numbers
from foldwise.report.labels import split_at_breaks

# Quoted text is the user's, and stays as it is.
_CODE = re.compile(r'"(?:\\.|[^"\\])*"|`([\w.]+)`')


def _mark_code(message: str) -> Markup:
    """Set a message's `names` as code."""
    parts, start = [], 0
    for found in _CODE.finditer(message):
        if found[1]:
            parts.append(Markup("{}<code>{}</code>").format(message[start : found.start()], found[1]))
            start = found.end()
    return Markup().join([*parts, message[start:]])


_environment = Environment(
    loader=PackageLoader("foldwise.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {
    "score": numbers.score,
    "p_value": numbers.p_value,
    "prose": _mark_code,
    "duration": numbers.duration,
    "breakable": lambda name: Markup("<wbr>").join(split_at_breaks(name)),
    "grouped": "{:,}".format,
}
_environment.globals["Digits"] = numbers.Digits


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(values)

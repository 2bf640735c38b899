"""Fills the templates of the report and of the front page. Every value is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from foldwise.report import numbers

_environment = Environment(
    loader=PackageLoader("foldwise.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {"score": numbers.score, "p_value": numbers.p_value, "grouped": "{:,}".format}
_environment.globals["interval"] = numbers.interval


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(values)

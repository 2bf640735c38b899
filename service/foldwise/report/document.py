"""The report: one HTML file that holds its own pictures and style."""

import base64
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from foldwise.report import methods, sections
from foldwise.report.choices import list_choices
from foldwise.report.overview import list_overviews
from foldwise.report.templating import render
from foldwise.results.experiment import StoredExperiment
from foldwise.results.gallery import Picture
from foldwise.results.items import Item


def write_report(experiment: StoredExperiment, draw_svg: Callable[[Picture], bytes]) -> bytes:
    return render(
        f"{experiment.boards[0].task.kind}.html",
        experiment=experiment,
        sections=sections,
        methods=methods,
        list_overviews=list_overviews,
        list_choices=list_choices,
        spec=_format_spec(experiment.spec),
        # As images, so that neither their ids nor their styles meet.
        embedded=lambda picture: f"data:image/svg+xml;base64,{base64.b64encode(draw_svg(picture)).decode()}",
    ).encode()


def _format_spec(spec: Item) -> str:
    """Write JSON with a line for each field, dataset, split and model, so that it takes half a page."""
    dump = partial(json.dumps, ensure_ascii=False)

    def spelled(value: Any) -> str:
        if value and isinstance(value, list) and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"    {dump(entry)}" for entry in value) + "\n  ]"
        return dump(value)

    return "{\n" + ",\n".join(f"  {dump(name)}: {spelled(value)}" for name, value in spec.items()) + "\n}"

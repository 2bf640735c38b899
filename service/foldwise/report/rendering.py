"""Makes a picture, the report or a table for a paper by its file name, and keeps whatever had to be drawn for it."""

from collections.abc import Callable
from functools import partial

from foldwise.refusal import Refusal, quote
from foldwise.report.document import write_report
from foldwise.report.latex import write_latex
from foldwise.report.markdown import write_markdown
from foldwise.report.overview import list_overviews
from foldwise.report.pictures import draw
from foldwise.results.experiment import StoredExperiment
from foldwise.results.gallery import LATEX, MARKDOWN, REPORT, Picture, list_pictures
from foldwise.store import renderings
from foldwise.store.database import Database

_TABLE_WRITERS = {MARKDOWN: write_markdown, LATEX: write_latex}


class Rendering:
    def __init__(self, database: Database, experiment: StoredExperiment) -> None:
        self._database = database
        self._experiment = experiment
        self.made: dict[str, bytes] = {}

    def file(self, name: str) -> bytes:
        if name == REPORT:
            return self._find_or_make(
                name, lambda: write_report(self._experiment, partial(self._picture, suffix="svg"))
            )
        if write := _TABLE_WRITERS.get(name):
            return self._find_or_make(name, lambda: write(list_overviews(self._experiment)).encode())
        stem, _, suffix = name.rpartition(".")
        for picture in list_pictures(self._experiment):
            if picture.name == stem:
                return self._picture(picture, suffix)
        raise Refusal(f"The experiment has no picture {quote(name)}. Its table `plots` lists them.", 404)

    def _picture(self, picture: Picture, suffix: str) -> bytes:
        return self._find_or_make(
            f"{picture.name}.{suffix}", lambda: draw(self._database, self._experiment, picture, suffix)
        )

    def _find_or_make(self, name: str, make: Callable[[], bytes]) -> bytes:
        content = renderings.find(self._experiment.connection, self._experiment.row.number, name)
        if content is None:
            content = self.made[name] = make()
        return content

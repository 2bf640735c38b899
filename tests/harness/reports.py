"""Reads a report's tables and a picture's text."""

import re
from contextlib import contextmanager
from html import unescape
from itertools import combinations
from xml.etree import ElementTree

from matplotlib.backends.backend_agg import FigureCanvasAgg

from foldwise.report.pictures import compose
from foldwise.report.pictures.style import use_style
from foldwise.results.gallery import list_pictures
from foldwise.results.tables import open_experiment
from foldwise.store import experiments


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def rows_under(page, heading):
    """The cells of the first table after a heading."""
    table = page.split(f"<h2>{heading}")[1].split("</thead>")[1].split("</table>")[0]
    return [
        [unescape(" ".join(re.sub("<.*?>", "", cell).split())) for cell in re.split("<td.*?>", row)[1:]]
        for row in table.split("<tr")[1:]
    ]


def draw(experiment, kind, **filters):
    """The SVG of the first picture of a kind, of an experiment that the fixture `local` ran."""
    name = experiment.table("plots", kind=kind, **filters)[0]["url"].rpartition("/")[2]
    return experiment.client.foldwise.operations.render(experiment["id"], name)


@contextmanager
def open_figure(experiment, kind):
    """The first picture of a kind, of an experiment that the fixture `local` ran, as a figure that is laid out."""
    database = experiment.client.database
    with database.read() as connection, use_style():
        stored = open_experiment(connection, experiments.get(connection, experiment["id"]))
        figure = compose(database, stored, next(own for own in list_pictures(stored) if own.kind == kind))
        FigureCanvasAgg(figure)
        figure.draw_without_rendering()
        yield figure


def read_notes(figure):
    return figure.get_supxlabel().replace("\n", " ")


def find_overlaps(labels):
    """The pairs of texts that cover each other. A text in a box counts with its box."""
    boxes = [
        (label.get_text(), (label.get_bbox_patch() or label).get_window_extent())
        for label in labels
        if label.get_text() and label.get_visible()
    ]
    return [(one, other) for (one, box), (other, second) in combinations(boxes, 2) if box.overlaps(second)]


def list_ticks(figure):
    """The labels of the ticks that are inside their axes."""
    return [
        label
        for axes in figure.axes
        for axis in (axes.xaxis, axes.yaxis)
        for place, label in zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=False)
        if min(axis.get_view_interval()) <= place <= max(axis.get_view_interval())
    ]

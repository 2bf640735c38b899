"""Draws the pictures. A new kind is one entry here, and its place in the gallery."""

import io
import warnings
from pkgutil import resolve_name

from matplotlib.figure import Figure

from foldwise.report.pictures.layout import FigureLayout
from foldwise.report.pictures.style import embed_fonts, use_style
from foldwise.results.experiment import StoredExperiment
from foldwise.results.gallery import Picture
from foldwise.store.database import Database

# Each kind is the function of its name. A module is imported when needed, since `features` takes scikit-learn.
_OF_ANY_TASK = {
    **dict.fromkeys(("leaderboard", "splits", "critical_difference"), "scores"),
    **dict.fromkeys(("learning", "importance"), "diagnosed"),
    "validation": "validation",
}
_MODULES = {
    "classification": {
        **_OF_ANY_TASK,
        **dict.fromkeys(("roc", "precision_recall", "calibration", "threshold"), "held_out"),
        **dict.fromkeys(("decision_boundary", "projection"), "regions"),
        "confusion": "confusion",
        "features": "features",
    },
    "regression": {
        **_OF_ANY_TASK,
        **dict.fromkeys(("predicted_actual", "residuals"), "errors"),
        **dict.fromkeys(("decision_boundary", "projection"), "surfaces"),
        "features": "trends",
    },
}
_NO_METADATA = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


def draw(database: Database, experiment: StoredExperiment, picture: Picture, suffix: str) -> bytes:
    with use_style(), warnings.catch_warnings():
        # An SVG holds such a character as text, for the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, file = compose(database, experiment, picture), io.BytesIO()
        with embed_fonts(figure):
            figure.savefig(file, format=suffix, metadata=_NO_METADATA[suffix])
    return file.getvalue()


def compose(database: Database, experiment: StoredExperiment, picture: Picture) -> Figure:
    """Make a picture's figure. It is to be made and saved under `use_style`."""
    layout = FigureLayout(database, experiment, picture)
    module = _MODULES[picture.board.task.kind][picture.kind]
    resolve_name(f"{__name__}.{module}:{picture.kind}")(layout)
    layout.write_notes()
    return layout.figure

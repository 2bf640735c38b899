"""Draws the pictures. A new kind is one entry here, and its place in the gallery."""

import io
import warnings
from collections.abc import Callable

from foldwise.report.gallery import Picture
from foldwise.report.pictures import confusion, diagnosed, features, held_out, planes, scores, validation
from foldwise.report.pictures.sheet import Sheet
from foldwise.report.pictures.style import house_style
from foldwise.report.study import Study
from foldwise.store.database import Database

_KINDS: dict[str, Callable[[Sheet], None]] = {
    "leaderboard": scores.leaderboard,
    "splits": scores.splits,
    "critical_difference": scores.critical_difference,
    "confusion": confusion.confusion,
    "roc": held_out.roc,
    "precision_recall": held_out.precision_recall,
    "calibration": held_out.calibration,
    "threshold": held_out.threshold,
    "validation": validation.validation,
    "learning": diagnosed.learning,
    "importance": diagnosed.importance,
    "decision_boundary": planes.decision_boundary,
    "projection": planes.projection,
    "features": features.features,
}
_NO_METADATA = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "png": {"Software": None},
}


def draw(database: Database, study: Study, picture: Picture, suffix: str) -> bytes:
    with house_style(), warnings.catch_warnings():
        # An SVG holds such a character as text, for the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        sheet, file = Sheet(database, study, picture), io.BytesIO()
        _KINDS[picture.kind](sheet)
        sheet.write_notes()
        sheet.figure.savefig(file, format=suffix, metadata=_NO_METADATA[suffix])
    return file.getvalue()

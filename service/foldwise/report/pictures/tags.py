"""Names classes among their points, once there are more classes than colours."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import distance_transform_edt

from foldwise.arrays import Codes, Floats
from foldwise.report.labels import shorten, text_width
from foldwise.report.pictures.layout import write
from foldwise.report.pictures.style import MOST_COLOURS, pick_colour

MOST_NAMED = 40
_FONT_SIZE = 6.5
# Layout comes later, so tags are kept apart as if the panel were this small, in points.
_SMALLEST_PANEL = (200, 150)


def make_tags(classes: Sequence[str]) -> Sequence[str]:
    """Give what stands for each class, or nothing if colours will do. Long names would hide the points."""
    if not MOST_COLOURS < len(classes) <= MOST_NAMED:
        return []
    are_brief = all(shorten(label, 3) == label for label in classes)
    return classes if are_brief else [str(code + 1) for code in range(len(classes))]


def tag_regions(axes: Axes, regions: Codes, tags: Sequence[str]) -> bool:
    """Write each tag deep inside its class's own region, and say whether all found room."""
    places = {}
    codes, sizes = np.unique(regions, return_counts=True)
    # A small region has the fewest places to choose from, so it chooses first.
    for code in codes[np.argsort(sizes, kind="stable")].tolist():
        depth = distance_transform_edt(np.pad(regions == code, 1))[1:-1, 1:-1]
        pixels = np.argwhere(depth)[np.argsort(-depth[depth > 0], kind="stable")]
        places[code] = (pixels[:, ::-1] + 0.5) / regions.shape[::-1]
    return _write_tags(axes, places, tags)


def tag_clusters(axes: Axes, at: Floats, actual: Codes, tags: Sequence[str]) -> bool:
    """Write each tag on a point of its class, as near its middle as there is room, and say whether all found some."""
    low, high = np.transpose([axes.get_xlim(), axes.get_ylim()])
    places = {}
    for code in np.unique(actual).tolist():
        own = (at[actual == code] - low) / (high - low)
        places[code] = own[
            np.argsort(np.median(np.abs(own[:, None] - own).sum(axis=2), axis=1), kind="stable")
        ]
    return _write_tags(axes, places, tags)


def _write_tags(axes: Axes, places: Mapping[int, Floats], tags: Sequence[str]) -> bool:
    """Give each tag the first of its places, in shares of the panel, at which it covers no other."""
    size = _FONT_SIZE * np.array([0.75 * max(map(text_width, tags)) + 0.6, 1.5]) / _SMALLEST_PANEL
    taken = np.empty((0, 2))
    for code, own in places.items():
        is_free = (np.abs(own[:, None] - taken) >= size).any(axis=2).all(axis=1)
        if is_free.any():
            taken = np.vstack((taken, own[is_free.argmax()]))
            box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": pick_colour(code), "alpha": 0.85}
            x, y = taken[-1]
            write(axes, x, y, tags[code], fontsize=_FONT_SIZE, bbox=box, transform=axes.transAxes)
    return len(taken) == len(places)

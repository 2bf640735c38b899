"""What the families read from a training part's target and weights."""

from collections.abc import Mapping
from typing import Any

from sklearn.utils import compute_sample_weight

from foldwise.arrays import Floats
from foldwise_worker.engine.kernels.compiling import Array


def is_numeric(y: Array) -> bool:
    """Whether the target holds the numbers of a regression. Classes come as integer codes."""
    return y.dtype.kind == "f"


def combine_weights(args: Mapping[str, Any], y: Array, weights: Floats | None) -> Floats | None:
    """Each row's own weight times that of its class, or None if there are neither."""
    if not args.get("class_weight"):
        return weights
    by_class = compute_sample_weight(args["class_weight"], y)
    return by_class if weights is None else weights * by_class

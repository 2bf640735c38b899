"""The kinds of preprocessing step. Each module here defines one as STEP, and is found without being listed."""

import pkgutil
from importlib import import_module

from foldwise.catalog.limits import PREPROCESS_PREFIX
from foldwise.catalog.preprocessor import Preprocessor

PREPROCESSORS: list[Preprocessor] = sorted(
    (import_module(f"{__name__}.{module.name}").STEP for module in pkgutil.iter_modules(__path__)),
    key=lambda step: step.order,
)
# The fields of a spec's `preprocess`.
PREPROCESS = {step.name: step.parameter for step in PREPROCESSORS if step.parameter}
DEFAULT_SETTINGS = {PREPROCESS_PREFIX + name: parameter.default for name, parameter in PREPROCESS.items()}

"""The versions of the code that a result depends on."""

import hashlib
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path


@cache
def current_versions() -> dict[str, str]:
    """The installed versions, and a digest of Foldwise's source. Results are reused only under equal ones."""
    libraries = {name: version(name) for name in ("foldwise", "scikit-learn", "numpy", "scipy")}
    return libraries | {"foldwise_source": _digest_source()}


def _digest_source() -> str:
    """A digest that changes with any edit, which a version number does not between releases."""
    digest = hashlib.sha256()
    for package in ("foldwise", "foldwise_worker"):
        module = find_spec(package)
        assert module
        folder = Path(str(module.origin)).parent
        # Migrations compute no result, and only a wheel has them in this folder.
        for file in sorted({*folder.rglob("*.py")} - {*folder.glob("migrations/**/*.py")}):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]

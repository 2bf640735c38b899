"""The versions of the code that a result depends on."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path


@cache
def current_versions() -> dict[str, str]:
    """The versions that every job depends on, and a digest of Foldwise's source."""
    libraries = {name: version(name) for name in ("foldwise", "scikit-learn", "numpy", "scipy")}
    return libraries | {"foldwise_source": _digest_source()}


def job_versions(distributions: Iterable[str] = ()) -> dict[str, str]:
    """The versions of a job whose pipeline also needs these distributions, named as pip knows them.

    Results are reused only under equal versions. A distribution that is not installed is left out.
    """
    found = {name: _find_version(name) for name in sorted({*distributions} - current_versions().keys())}
    return current_versions() | {name: number for name, number in found.items() if number}


def describe_mismatch(needed: Mapping[str, str], installed: Mapping[str, str] | None = None) -> str | None:
    """How the installed versions differ from the needed ones, as "numpy 2.4.0 instead of 2.4.1", or None.

    Only what `needed` names is compared. By default, `installed` are this process's versions.
    """
    installed = job_versions(needed) if installed is None else installed
    differences = [
        f"{name} {installed[name]} instead of {number}" if name in installed else f"no {name} {number}"
        for name, number in needed.items()
        if installed.get(name) != number
    ]
    return " and ".join(differences) or None


@cache
def _find_version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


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

"""Installs outside the checkout. Only Foldwise itself is installed; its dependencies are borrowed."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.harness.client import Client, wait_until
from tests.harness.examples import example
from tests.harness.processes import Process, free_port

ROOT = Path(__file__).parents[2]
SOURCES = {
    "service/foldwise": "foldwise",
    "worker/foldwise_worker": "foldwise_worker",
    "client/foldwise_client": "foldwise_client",
    "migrations": "foldwise/migrations",
}
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_tree(folder):
    """What the image is built from, so that this holds .dockerignore too."""
    kept = [line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line.startswith("!")]
    folder.mkdir()
    for name in kept:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
            )
        else:
            shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, copy_of_tree(folder / "source"))
    (built,) = folder.glob("foldwise-*.whl")
    return built


@pytest.mark.slow
def test_the_wheel_holds_every_file_of_the_source_and_no_other(wheel):
    in_tree = {
        f"{package}/{file.relative_to(ROOT / folder)}"
        for folder, package in SOURCES.items()
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == in_tree


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    pins = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines()]
    for wanted in map(Requirement, project["project"]["dependencies"] + project["dependency-groups"]["dev"]):
        versions = [
            it.version for pin in pins if pin.name == canonicalize_name(wanted.name) for it in pin.specifier
        ]
        assert versions, f"{wanted.name} has no pin: run `make pins`"
        assert all(version in wanted.specifier for version in versions), f"{wanted}: run `make pins`"


def test_no_dependency_allows_an_older_minor_version_than_is_tested():
    wanted = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    pins = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines()]

    def least(*requirements):
        return min(Version(it.version).release[:2] for one in requirements for it in one.specifier)

    for one in wanted:
        assert least(one) == least(*(it for it in pins if it.name == canonicalize_name(one.name))), one


def install(source, folder):
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    # A path in a .pth file is searched, but its own .pth files are not read, so the checkout stays out of reach.
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(python, *PIP[1:], "install", *OFFLINE, "--ignore-installed", source, cwd=folder)
    assert run(python, "-c", "import foldwise; print(foldwise.__file__)", cwd=folder).startswith(str(folder))
    # The same source has the same compiled code, so the checkout's saves compiling it again.
    for compiled in (ROOT / "worker").rglob("__pycache__/*.nb[ic]"):
        copy = site / compiled.relative_to(ROOT / "worker")
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(compiled, copy)
    return folder / "bin" / "foldwise"


def run_example_with(source, folder):
    command, port = install(source, folder), free_port()
    # These may choose the processor's kernels, and so the last digits.
    only = {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}
    only["FOLDWISE_DATA_DIR"] = str(folder / "data")
    serve = Process([command, "serve", "--port", port, "--workers", 1], folder / "log", env=only, cwd=folder)
    try:
        with Client(f"http://127.0.0.1:{port}") as client:
            wait_until(lambda: serve.popen.poll() is not None or client.is_ready(), 120)
            assert serve.popen.poll() is None, serve.log.read_text()
            return client.run(example("splits")).numbers()
    finally:
        serve.stop()


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
@pytest.mark.slow
def test_installs_from_a_wheel_and_from_git_give_the_same_numbers_with_one_worker(
    splits_example, wheel, tmp_path
):
    repository = copy_of_tree(tmp_path / "repository")
    shutil.copy(ROOT / ".gitignore", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "The tree"]):
        run(*git, *words)
    sources, folders = [wheel, f"git+{repository.as_uri()}"], [tmp_path / "of_wheel", tmp_path / "of_git"]
    with ThreadPoolExecutor() as threads:
        of_wheel, of_git = threads.map(run_example_with, sources, folders)
    assert of_wheel == of_git == splits_example.numbers()
    accuracy = {(row["split"], row["model"]): row["test"]["accuracy"]["value"] for row in of_wheel["summary"]}
    assert len(accuracy) == 18
    assert accuracy["leave_one_out", "baseline"] == pytest.approx(357 / 569)
    assert accuracy["leave_one_out", "svm"] > 0.95

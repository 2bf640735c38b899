"""Runs an experiment's script, in an environment that has no Foldwise or in this one."""

import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement


def _top_level(name):
    """The files and folders of an installed library, and of those that it needs."""
    library = distribution(name)
    yield from {
        library.locate_file(file.parts[0])
        for file in library.files
        if file.parts[0] not in ("..", "__pycache__")
    }
    for needed in map(Requirement, library.requires or []):
        if needed.marker is None or needed.marker.evaluate({"extra": ""}):
            yield from _top_level(needed.name)


class BarePython:
    def __init__(self, folder, *libraries):
        venv.create(folder, symlinks=True)
        self.folder = folder
        site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        for path in {path for name in libraries for path in _top_level(name)}:
            (site / path.name).symlink_to(path)
        assert (
            self.run("-c", "import importlib.util; print(importlib.util.find_spec('foldwise'))") == "None\n"
        )

    def run(self, *arguments):
        command = [self.folder / "bin" / "python", "-I", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout


class ThisPython:
    """Spares a script the start of an interpreter."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self._monkeypatch, self._capsys = folder, monkeypatch, capsys

    def run(self, *arguments):
        self._monkeypatch.chdir(self.folder)
        self._monkeypatch.setattr(sys, "argv", list(arguments))
        exec((self.folder / arguments[0]).read_text(), {"__name__": "__main__"})
        return self._capsys.readouterr().out


def scores_of_script(experiment, python):
    """Does as the script's first lines say. Gives what it printed and what was served, as lines."""
    script = experiment.script()
    (python.folder / "reproduce.py").write_text(script)
    _, *arguments = script.splitlines()[2].split()
    for name in arguments[1:]:
        (python.folder / name).write_bytes(experiment.client.parquet(name.removesuffix(".parquet")))
    printed = [
        line.partition(": ")[0] if "\tfailed: " in line else line
        for line in python.run(*arguments).splitlines()
    ]
    served = []
    for row in experiment.table("summary"):
        value = row["test"] and row["test"][experiment["spec"]["metric"]]["value"]
        digits = "z.6g" if experiment["spec"]["datasets"][0].get("task") == "regression" else "z.4f"
        score = "failed" if not row["test"] else "undefined" if value is None else format(value, digits)
        served += "\t".join((row["dataset"], row["split"], row["model"], score)).splitlines()
    return printed, served

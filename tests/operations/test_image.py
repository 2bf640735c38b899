"""No Docker engine is needed: the Dockerfile's commands run on this machine, as the image's user.

Its folders move into a temporary one, and the dependencies are borrowed. Commands that would change this machine's
users or packages are left out.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from tests.harness.client import Client, checked, wait_until
from tests.harness.processes import Process, free_port
from tests.operations.test_packaging import ROOT, copy_of_tree

USER = 10001
OFFLINE = {
    "PIP_NO_DEPS": "1",
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "0",
    "PIP_IGNORE_INSTALLED": "1",
}


class Image:
    def __init__(self, root):
        home = root / "home/foldwise"
        home.mkdir(parents=True)
        os.chown(home, USER, USER)
        (root / "python").symlink_to(Path(sys.executable).resolve())
        self.env = OFFLINE | {"PATH": f"{root}:{os.defpath}", "PYTHONPATH": sysconfig.get_path("purelib")}
        self.options = {"env": self.env, "cwd": root}
        text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
        text = re.sub(r"(?<=[ =\"])/(source|opt|data|home)\b", rf"{root}/\1", text)
        for instruction, rest in re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE):
            self._follow(instruction, rest, home)

    def _follow(self, instruction, rest, home):
        match instruction:
            case "COPY" if rest.startswith(". "):
                copy_of_tree(Path(rest[2:]))
            case "RUN":
                for command in rest.split("&&"):
                    if command.split()[0] != "useradd" and not re.search(r"apt-get|/apt/", command):
                        done = subprocess.run(command, shell=True, capture_output=True, **self.options)
                        assert done.returncode == 0, done.stderr.decode()
            case "ENV":
                name, value = rest.split("=")
                self.env[name] = value.replace("$PATH", self.env["PATH"])
            case "USER":
                self.options |= {"user": USER, "group": USER, "extra_groups": []}
                self.env["HOME"] = str(home)
            case "WORKDIR":
                self.options["cwd"] = rest
            case "VOLUME":
                self.volume = Path(rest)
            case "CMD":
                self.command = json.loads(rest)


@pytest.fixture
def image():
    if sys.platform != "linux" or os.geteuid():
        pytest.skip("only root on Linux can run commands as the image's user")
    # That user cannot enter pytest's own temporary folders.
    root = Path(tempfile.mkdtemp(prefix="foldwise-image-"))
    try:
        root.chmod(0o755)
        yield Image(root)
    finally:
        shutil.rmtree(root)


@pytest.mark.slow
def test_the_default_command_serves_only_its_first_key_and_keeps_its_data_on_the_volume(image, tmp_path):
    port, key_file = free_port(), image.volume / "admin.key"
    serve = Process([*image.command, "--port", port, "--workers", 1], tmp_path / "log", **image.options)
    with Client(f"http://127.0.0.1:{port}") as client:

        def wait_ready():
            wait_until(lambda: serve.popen.poll() is not None or client.is_ready(), 120)
            assert serve.popen.poll() is None, serve.log.read_text()

        try:
            wait_ready()
            checked(client.get("/v1/experiments"), 401)
            assert (key_file.stat().st_uid, key_file.stat().st_mode & 0o777) == (USER, 0o600)
            key = key_file.read_text().strip()
            client.headers["Authorization"] = f"Bearer {key}"
            experiment = client.run({"datasets": ["iris"], "splits": ["holdout"], "models": ["svm"]})

            key_file.unlink()
            serve.stop()
            assert serve.popen.returncode == 0
            serve.start()
            wait_ready()
            assert experiment.refresh()["status"] == "succeeded"
        finally:
            serve.stop()
    assert (image.volume / "foldwise.db").exists() and not key_file.exists()
    log = serve.log.read_text()
    assert str(key_file) in log and key not in log
    assert "Traceback" not in log and "compil" not in log.lower()

import subprocess
import sys
from pathlib import Path

from tests.harness.stacks import environment

HOLDING = "from foldwise.scratch import scratch_folder\nwith scratch_folder() as it: print(it); input()"


def test_the_folder_of_a_killed_process_is_removed_and_no_other(tmp_path):
    def holder():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        variables = environment() | {"TMPDIR": str(tmp_path)}
        process = subprocess.Popen([sys.executable, "-u", "-c", HOLDING], env=variables, **pipes)
        return process, Path(process.stdout.readline().strip())

    (strangers := tmp_path / "foldwise-notes").mkdir()
    (alive, in_use), (killed, abandoned) = holder(), holder()
    (abandoned / "upload").write_text("x")
    killed.kill()
    killed.communicate()
    holder()[0].communicate("\n")
    assert set(tmp_path.iterdir()) == {strangers, in_use}
    alive.communicate("\n")
    assert list(tmp_path.iterdir()) == [strangers]

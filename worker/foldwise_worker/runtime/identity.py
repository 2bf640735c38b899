"""Who a worker is. Its main process makes this, and its pool processes inherit it."""

import json
import os
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path

_VARIABLE = "_FOLDWISE_WORKER"


@dataclass(frozen=True)
class Identity:
    name: str
    pid: int
    beacons: Path

    @classmethod
    def create(cls, beacons: Path) -> "Identity":
        name = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        os.environ[_VARIABLE] = json.dumps([name, os.getpid(), str(beacons)])
        return cls.inherited()

    @classmethod
    def inherited(cls) -> "Identity":
        name, pid, beacons = json.loads(os.environ[_VARIABLE])
        return cls(name, pid, Path(beacons))

    def leave_if_orphaned(self) -> None:
        """For a pool process. With the main process went the heartbeat that kept its leases."""
        if os.getppid() != self.pid:
            os._exit(1)

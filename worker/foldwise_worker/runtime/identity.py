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
    status_folder: Path

    @classmethod
    def create(cls, status_folder: Path) -> "Identity":
        name = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        os.environ[_VARIABLE] = json.dumps([name, os.getpid(), str(status_folder)])
        return cls.inherited()

    @classmethod
    def inherited(cls) -> "Identity":
        name, pid, status_folder = json.loads(os.environ[_VARIABLE])
        return cls(name, pid, Path(status_folder))

    def leave_if_orphaned(self) -> None:
        """End this pool process if the main process has died, and with it the heartbeat that kept its leases."""
        if os.getppid() != self.pid:
            os._exit(1)

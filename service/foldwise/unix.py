"""Says what to do on Windows, where only the client runs."""

from importlib.util import find_spec


def explain_missing_unix(what: str, instead: str) -> str | None:
    """Why `what` cannot run on this system, or None if it can."""
    if find_spec("fcntl"):
        return None
    return f"{what} needs Linux or macOS. On Windows, run it inside WSL, or use a running service with {instead}."

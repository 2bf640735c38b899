"""The report of examples/splits.json: the first time, again, and what other requests feel meanwhile."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.uploads import seconds
from tests.harness.examples import example
from tests.harness.processes import having_loaded
from tests.harness.stacks import Embedded

_PAUSE_SECONDS = 0.05


def _seconds(request):
    return seconds(lambda: request().raise_for_status())


def _slowest(requests, goes_on):
    slowest = dict.fromkeys(requests, 0.0)
    while goes_on():
        for name, request in requests.items():
            slowest[name] = max(slowest[name], _seconds(request))
        time.sleep(_PAUSE_SECONDS)
    return slowest


def report():
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder), workers=2) as stack:
        client, spec = stack.client, example("splits") | {"reuse": True}
        first, twin = client.run(spec), client.run(spec)
        loaded = len(having_loaded(stack.family(), "matplotlib"))
        print(f"Processes that hold matplotlib after a run that asked for no picture: {loaded}")
        # Nothing is warm: the process that draws is started by this request.
        cold, again = (_seconds(partial(client.get, f"{first.url}/report.html")) for _ in range(2))
        print(f"The report: {cold:.2f} s, then {again * 1000:.0f} ms")

        requests = {
            "reading a summary": partial(client.get, f"{first.url}/summary"),
            "planning": partial(client.post, "/v1/plans", json={"datasets": ["iris"]}),
        }
        with ThreadPoolExecutor(1) as thread:
            drawing = thread.submit(_seconds, partial(client.get, f"{twin.url}/report.html"))
            busy = _slowest(requests, lambda: not drawing.done())
        end = time.monotonic() + drawing.result()
        idle = _slowest(requests, lambda: time.monotonic() < end)
        for name in requests:
            print(
                f"The slowest {name}: {busy[name] * 1000:.0f} ms while drawing, {idle[name] * 1000:.0f} ms when idle"
            )

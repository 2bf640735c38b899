"""The specs in examples/."""

import json
from pathlib import Path


def example(name):
    return json.loads((Path(__file__).parents[2] / "examples" / f"{name}.json").read_text())

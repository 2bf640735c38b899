"""Every item of a result table has a key that orders it, so that a page can start anywhere at the same cost."""

from collections.abc import Iterable
from typing import Any

Key = tuple[int, ...]
Keyed = Iterable[tuple[Key, Any]]
START: Key = (0, 0, 0, 0)

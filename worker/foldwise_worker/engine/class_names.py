"""Learners are fitted on the classes' codes, so their errors name a class by a number that means nothing to a user."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from foldwise.refusal import quote

_CODE = re.compile(r"(?<=\bclass )\d+\b")


@contextmanager
def naming_classes(classes: Sequence[str]) -> Iterator[None]:
    """Let an error that says "class 3" give that class's label."""
    labels = {str(code): label for code, label in enumerate(classes)}
    try:
        yield
    except ValueError as error:
        error.args = (
            _CODE.sub(lambda code: quote(labels[code[0]]) if code[0] in labels else code[0], str(error)),
        )
        raise

"""The imports and the functions of `plain` that a script's body needs, and no others."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby

from foldwise.evaluation import assembly
from foldwise.reproduce.plain import models, scoring, splits, tables

_OF_BODIES = """
import datetime
import sys
import warnings
from functools import partial
from sklearn import datasets, metrics
from threadpoolctl import threadpool_limits
"""


def preamble_for(body: str, classes: Iterable[str]) -> str:
    """`classes` are the paths of the estimators that the body may name."""
    sources = dict(_imports(ast.parse(_OF_BODIES))) | _definitions()
    for module, _, name in (path.rpartition(".") for path in classes):
        sources[name] = f"from {module} import {name}"
    used, unread = set[str](), [body]
    while unread:
        named = {node.id for node in ast.walk(ast.parse(unread.pop())) if isinstance(node, ast.Name)}
        unread += [sources[name] for name in named & sources.keys() - used]
        used |= named
    needed = [source for name, source in sources.items() if name in used]
    imports = sorted(it for it in needed if it.startswith(("import ", "from ")))
    aliases = [it for it in needed if "\n" not in it and it not in imports]
    functions = [it for it in needed if "\n" in it]
    return "\n\n\n".join(["\n".join([*_joined(imports), "", *aliases]), *functions])


def _joined(imports: list[str]) -> Iterator[str]:
    yield from (it for it in imports if it.startswith("import "))
    named = (it.split(" import ") for it in imports if it.startswith("from "))
    for start, own in groupby(named, key=lambda it: it[0]):
        yield f"{start} import {', '.join(name for _, name in own)}"


@cache
def _definitions() -> dict[str, str]:
    found: dict[str, str] = {}
    for text in map(inspect.getsource, (tables, splits, assembly, scoring, models)):
        module, lines = ast.parse(text), text.splitlines()
        found |= _imports(module)
        for node in module.body:
            if isinstance(node, ast.Assign):
                found[ast.unparse(node.targets[0])] = ast.unparse(node)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                found[node.name] = "\n".join(
                    lines[node.lineno - 1 - len(node.decorator_list) : node.end_lineno]
                )
    return found


def _imports(module: ast.Module) -> Iterator[tuple[str, str]]:
    for node in module.body:
        if isinstance(node, ast.Import):
            yield node.names[0].asname or node.names[0].name, ast.unparse(node)
        elif isinstance(node, ast.ImportFrom) and not str(node.module).startswith("foldwise"):
            yield from ((it.name, f"from {node.module} import {it.name}") for it in node.names)

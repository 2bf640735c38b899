"""The imports and the functions of `plain` that a script's body needs, and no others."""

import ast
import inspect
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from itertools import groupby

from foldwise.catalog.preprocessor import OWN_STEPS
from foldwise.evaluation import assembly
from foldwise.reproduce.plain import halving, models, scoring, splits, tables

_IMPORTS_OF_BODY = """
import datetime
import sys
import warnings
from functools import partial
from sklearn import datasets, metrics
from threadpoolctl import threadpool_limits
"""


def print_preamble(body: str, classes: Iterable[str]) -> str:
    """The imports and definitions that `body` needs. `classes` are the paths of the estimators that it may name."""
    sources = dict(_read_imports(ast.parse(_IMPORTS_OF_BODY))) | _read_definitions()
    for module, _, name in (path.rpartition(".") for path in classes if not path.startswith(OWN_STEPS)):
        sources[name] = f"from {module} import {name}"
    used, unread = set[str](), [body]
    while unread:
        named = {node.id for node in ast.walk(ast.parse(unread.pop())) if isinstance(node, ast.Name)}
        unread += [sources[name] for name in named & sources.keys() - used]
        used |= named
    needed = [source for name, source in sources.items() if name in used]
    imports = sorted(source for source in needed if source.startswith(("import ", "from ")))
    aliases = [source for source in needed if "\n" not in source and source not in imports]
    functions = [source for source in needed if "\n" in source]
    return "\n\n\n".join(["\n".join([*_merge_imports(imports), "", *aliases]), *functions])


def _merge_imports(imports: list[str]) -> Iterator[str]:
    yield from (line for line in imports if line.startswith("import "))
    named = (line.split(" import ") for line in imports if line.startswith("from "))
    for start, pairs in groupby(named, key=lambda pair: pair[0]):
        yield f"{start} import {', '.join(name for _, name in pairs)}"


@cache
def _read_definitions() -> dict[str, str]:
    """The source of each import, alias, class and function that a script may copy, by its name."""
    definitions: dict[str, str] = {}
    # Steps are read and not imported, since a script seldom needs their libraries.
    steps = sorted((file for file in files(OWN_STEPS).iterdir() if file.name.endswith(".py")), key=str)
    plain = map(inspect.getsource, (tables, splits, assembly, scoring, models, halving))
    for text in (*plain, *(file.read_text("utf-8") for file in steps)):
        module, lines = ast.parse(text), text.splitlines()
        definitions |= _read_imports(module)
        for node in module.body:
            if isinstance(node, ast.Assign):
                definitions[ast.unparse(node.targets[0])] = ast.unparse(node)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                definitions[node.name] = "\n".join(
                    lines[node.lineno - 1 - len(node.decorator_list) : node.end_lineno]
                )
    return definitions


def _read_imports(module: ast.Module) -> Iterator[tuple[str, str]]:
    for node in module.body:
        if isinstance(node, ast.Import):
            yield node.names[0].asname or node.names[0].name, ast.unparse(node)
        elif isinstance(node, ast.ImportFrom) and not str(node.module).startswith("foldwise"):
            yield from ((alias.name, f"from {node.module} import {alias.name}") for alias in node.names)

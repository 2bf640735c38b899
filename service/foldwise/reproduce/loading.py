"""The lines of a script that read one dataset, and end with its `data`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from foldwise.catalog.roles import Role
from foldwise.evaluation.data.columns import columns_with, matrix_roles
from foldwise.evaluation.data.labels import as_number
from foldwise.evaluation.data.missing_values import find_gap_values, with_gaps
from foldwise.evaluation.data.rows import Rows, select_rows
from foldwise.evaluation.data.source import Coded, Source
from foldwise.evaluation.job import Data, Job
from foldwise.ingest import builtin
from foldwise.python_source import Bracketed, Raw, call, column_expression, statement

_FEATURES = "feature_matrix(table, rows, numbers, categories)"


@dataclass(frozen=True)
class DatasetFile:
    dataset_id: str
    source: Source


def print_loading(job: Job, rows: Rows, files: list[DatasetFile], uploads: list[str]) -> Iterator[str]:
    """The lines that load one dataset.

    `files` are the dataset and, if it is tested, its test file. `uploads` are the script's arguments.
    """
    yield from _print_reading(rows, files, uploads)
    has_texts = Role.TEXT in job.data.roles
    lists = [("numbers", (Role.NUMBER, Role.ZERO_ONE)), ("categories", (Role.CATEGORY,))]
    for variable, roles in lists + [("texts", (Role.TEXT,))] * has_texts:
        names = [column.name for column in columns_with(job.data.roles, rows.source, *roles)]
        yield statement(f"{variable} = ", _print_column_names(names, rows.source))
    yield from _print_row_selection(rows)
    yield from _print_costs(job)
    arguments = {
        "x": Raw(f"with_texts({_FEATURES}, table, rows, texts)" if has_texts else _FEATURES),
        "roles": matrix_roles(job.data.roles),
        "y": call("to_codes" if rows.classes else "to_floats", column_expression(job.data.target)),
        "classes": len(rows.classes),
        "weights": job.data.weight and call("to_floats", column_expression(job.data.weight)),
        "metric": Raw("metric"),
        "positive": job.task.positive,
        "costs": None if job.task.costs is None else Raw("costs"),
        "groups": _print_groups(rows),
        "time": _print_time(job.data),
        "position": Raw("rows"),
    }
    yield statement("data = ", call("ExperimentData", **arguments))


def _print_reading(rows: Rows, files: list[DatasetFile], uploads: list[str]) -> Iterator[str]:
    # Before sampling, which may lose a class.
    whole = select_rows(rows.source, rows.data.model_copy(update={"sample": None}))
    for variable, file, is_in_file in zip(
        ("table", "test"), files, (~whole.is_of_test_file, whole.is_of_test_file), strict=False
    ):
        if file.dataset_id in builtin.NAMES:
            yield f"{variable} = read_bunch(datasets.load_{file.dataset_id}())"
        else:
            yield f"{variable} = read_parquet(sys.argv[{uploads.index(file.dataset_id) + 1}])"
        if rows.classes:
            target = file.source.coded(rows.data.target)
            codes = target.codes[whole.numbers[is_in_file]]
            classes = Coded(codes, target.values).recoding(whole.y[is_in_file].tolist())
            yield _print_recoding(variable, rows.data.target, classes)
        yield from _print_missing_values(variable, file.source, rows)
    if len(files) > 1:
        yield from _print_respelling(rows, with_gaps(files[1].source, rows.data.missing_values))
        yield "table = append_rows(table, test)"


def _print_missing_values(variable: str, source: Source, rows: Rows) -> Iterator[str]:
    """The lines that turn the values of `missing_values` into gaps. Classes are recoded without them."""
    data = rows.data
    blanked = with_gaps(source, data.missing_values)
    for name, listed in data.missing_values.items():
        if (name != data.target or not rows.classes) and name in source.columns:
            column = f"{variable}[{name!r}]"
            cells = call("with_gaps", Raw(column), find_gap_values(source.coded(name), listed))
            became_numbers = blanked.columns[name].type != source.columns[name].type
            yield statement(f"{column} = ", call("to_floats", cells) if became_numbers else cells)


def _print_respelling(rows: Rows, test: Source) -> Iterator[str]:
    """The lines that give a test file the training file's types, spellings and columns."""
    assert rows.data.test
    if rows.data.test.is_sparse:
        yield f"test = dict.fromkeys(table, np.zeros({test.description.rows})) | test"
        for name, listed in rows.data.missing_values.items():
            if name not in test.columns and 0 in map(as_number, listed):
                yield f"test[{name!r}] = with_gaps(test[{name!r}], [0])"
    for name, column in test.columns.items():
        differs = column.type != rows.source.columns[name].type or name in rows.data.test.spellings
        if differs and name != rows.data.target:
            as_read = rows.source.read([name]).column(0)[rows.source.first_test_row :]
            yield _print_recoding("test", name, test.coded(name).recoding(as_read.to_pylist()))


def _print_recoding(variable: str, name: str, values: dict[Any, Any]) -> str:
    column = f"{variable}[{name!r}]"
    return statement(f"{column} = ", call("recode", Raw(column), values))


def _print_column_names(names: list[str], source: Source) -> Any:
    """A list of the names or, if that is much shorter, of the columns that are left out."""
    others = sorted(source.columns.keys() - set(names))
    if len(names) <= 2 * len(others) + 5:
        return names
    return Bracketed("[name for name in table if name not in [", [("", name) for name in others], "]]")


def _print_row_selection(rows: Rows) -> Iterator[str]:
    data, first_tested = rows.data, rows.source.first_test_row
    features = ", *numbers, *categories" + ", *texts" * (Role.TEXT in data.roles)
    yield f"rows = complete_rows(table, [{data.target!r}{features * data.drop_rows}])"
    if data.weight is not None:
        yield f"rows = rows[to_floats({column_expression(data.weight).text}) > 0]"
    if not data.sample:
        return
    y = f"to_codes({column_expression(data.target).text})" if rows.classes else "None"
    drawn = f"sample_rows(rows, {y}, {data.sample.rows}, seed={data.sample.seed})"
    if rows.is_of_test_file.any():
        yield f"rows, tested = rows[rows < {first_tested}], rows[rows >= {first_tested}]"
        drawn = f"np.concatenate([{drawn}, tested])"
    yield f"rows = {drawn}"


def _print_costs(job: Job) -> Iterator[str]:
    if job.task.costs is not None:
        yield f"costs = 1 - np.eye({len(job.task.classes)})  # By actual, then predicted class."
        yield from (f"costs[{actual}, {predicted}] = {cost!r}" for actual, predicted, cost in job.task.costs)


def _print_groups(rows: Rows) -> Any:
    if (group := rows.data.group) is None or rows.groups is None:
        return None
    if group.text is not None:
        return call("number_repeated_texts", column_expression(group.text))
    if group.column is None:
        categories = "categories + texts" if Role.TEXT in rows.data.roles else "categories"
        return Raw(f"number_copies(feature_matrix(table, rows, numbers, {categories}))")
    column = column_expression(group.column)
    if group.before_last is None:
        return call("to_codes", column)
    if rows.source.columns[group.column].type == "category":
        starts = f"[label.rsplit({group.before_last!r}, 1)[0] for label in {column.text}]"
        return Raw(f"to_codes(np.array({starts}))")
    return call(
        "to_codes", call("recode", column, rows.column(group.column).recoding(rows.groups.codes.tolist()))
    )


def _print_time(data: Data) -> Raw:
    """Each row's rank in time, as `Rows.moments` has it."""
    if data.order_by is None:
        return Raw("rows")
    ranks = f"to_codes({column_expression(data.order_by).text})"
    return Raw(ranks if data.has_tied_times else f"np.lexsort([rows, {ranks}]).argsort()")

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import datasets

from foldwise.ingest.builtin import NAMES, write_builtin
from foldwise.ingest.notes import Notes
from foldwise.ingest.saving import save
from foldwise.ingest.table import Series


def test_the_profile_has_the_range_or_the_commonest_values(read):
    size, flag, city = read("size,flag,city\n2.5,0,b\n,1,a\n-1,1,b\n2.5,0,\n").description.columns

    assert (size.type, size.missing, size.distinct, size.min, size.max) == ("number", 1, 2, -1, 2.5)
    assert (flag.distinct, flag.min, flag.max) == (2, 0, 1)
    assert (city.type, city.missing, city.distinct) == ("category", 1, 2)
    assert [(entry.value, entry.count) for entry in city.commonest] == [("b", 2), ("a", 1)]


SCATTERED = [500, 3, 90, 41, 7000, 12, 66, 808, 29, 1234]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", list("abcdefghii"), "text differs in 90%"),
        ("x", list("abcdefghhh"), None),
        ("x", [20, 1, 2, 3, 4, 5, 6, 7, 8, 9], "half their range"),
        ("x", [21, 1, 2, 3, 4, 5, 6, 7, 8, 9], None),
        ("x", sorted(SCATTERED), "rise"),
        ("x", [value + 0.5 for value in range(10)], None),
        ("x", SCATTERED, None),
        ("PassengerId", [*SCATTERED[:9], 3], '"id"'),
        ("customerID", SCATTERED, '"id"'),
        ("id_user", SCATTERED, '"id"'),
        ("humidity", SCATTERED, None),
        ("LIPID", SCATTERED, None),
        ("shop_id", [1, 2] * 5, None),
        ("x", [f"2024-01-{day}" for day in range(10, 20)], None),
    ],
)
def test_identifiers(read, name, values, reason):
    found = read(f"{name},y\n" + "".join(f"{value},0.5\n" for value in values)).columns[name].identifier
    assert reason in found if reason else found is None


def test_the_digest_tells_apart_names_types_values_and_gaps(tmp_path):
    tables = [
        {"a": [1, 2]},
        {"b": [1, 2]},
        {"a": [2, 1]},
        {"a": [1, 258]},
        {"a": [1, 2.5]},
        {"a": ["1", "2"]},
        {"a": ["ab", "c"]},
        {"a": ["a", "bc"]},
        {"a": [1, None]},
        {"a": [None, 1]},
    ]
    digests = {
        save(
            [Series(name, pa.chunked_array([v])) for name, v in table.items()], tmp_path / "t", Notes()
        ).sha256
        for table in tables
    }
    assert len(digests) == len(tables)


@pytest.mark.parametrize("values", [[1, None, 300], ["a", None, "bc"]])
def test_the_digest_ignores_chunks(tmp_path, values):
    whole = pa.array(values)
    one, two = (
        save([Series("a", pa.chunked_array(chunks))], tmp_path / "t", Notes()).sha256
        for chunks in ([whole], [whole[:1], whole[1:]])
    )
    assert one == two


@pytest.mark.parametrize("name", NAMES)
def test_a_builtin_has_scikit_learns_values_and_class_names(tmp_path, name):
    bunch = getattr(datasets, f"load_{name}")()

    description = write_builtin(name, tmp_path / "table")

    stored = pq.read_table(tmp_path / "table").to_pydict()
    target = bunch.target if name == "diabetes" else bunch.target_names[bunch.target]
    assert stored.pop(description.target) == target.tolist()
    assert list(stored) == list(bunch.feature_names)
    assert np.array_equal(np.array(list(stored.values())).T, bunch.data)


def test_listing_the_builtins_loads_no_heavy_library():
    code = "import sys, foldwise.ingest.builtin; print({'sklearn', 'pyarrow', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_empty_rows_are_kept_on_request(read):
    content = '[{"a": 1, "b": "x"}, {"a": null, "b": null}, {"a": 3, "b": "y"}]'

    assert read(content).values["a"] == [1, 3]
    assert read(content, keep_empty_rows=True).values["a"] == [1, None, 3]

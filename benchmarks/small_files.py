"""Measures the memory and the processor time that reading takes, for files under 1 MB that stand for much.

From the repository's root: python -m benchmarks.small_files [PART OF A NAME]
"""

import contextlib
import json
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyreadstat

from foldwise.ingest.description import ReadOptions
from foldwise.ingest.reading import ingest
from foldwise.refusal import Refusal
from foldwise.settings import Limits
from tests.harness import dense_files as files
from tests.harness.dense_files import as_parquet, as_workbook, pack, repeat_text

STOP_AT_BYTES = 2_000_000_000
MIB = 2**20
HEADER = {"A": "note", "B": "y"}


def as_stata(length: int, rows: int) -> bytes:
    """Stata keeps a long text once, however many rows have it."""
    with tempfile.NamedTemporaryFile() as file:
        pd.DataFrame({"note": ["x" * length] * rows}).to_stata(file.name, version=118, write_index=False)
        return Path(file.name).read_bytes()


def as_labelled_spss(rows: int) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        table = pd.DataFrame({"y": np.zeros(rows)})
        pyreadstat.write_sav(table, file.name, compress=True, variable_value_labels={"y": {0: "x" * 120}})
        return Path(file.name).read_bytes()


def nest_zeros(count: int) -> pa.Array:
    return pa.ListArray.from_arrays([0, count], np.zeros(count, np.int8))


FILES: dict[str, Callable[[], bytes]] = {
    "Parquet, 100 KB text in 100,000 rows": lambda: as_parquet(repeat_text(10**5, 10**5), store_schema=False),
    "Parquet, the same with Arrow's schema": lambda: as_parquet(repeat_text(10**5, 10**5)),
    "Parquet, a table of 130 MB of text": lambda: as_parquet(repeat_text(10**4, 13_000), store_schema=False),
    "Parquet, a category of 130 MB": lambda: as_parquet(repeat_text(10**4, 13_000)),
    "Parquet, one text of 480 MiB": lambda: as_parquet(repeat_text(480 * MIB, 1), store_schema=False),
    "Parquet, 100 KB text as deltas": lambda: as_parquet(
        pa.chunked_array([["x" * 10**5] * 100] * 200),
        use_dictionary=False,
        column_encoding={"note": "DELTA_BYTE_ARRAY"},
    ),
    "Parquet, one text of 120 MB among short ones": lambda: as_parquet(["x" * 120_000_000, *["a"] * 1_000]),
    "Parquet, a list of 100 million": lambda: as_parquet(nest_zeros(10**8)),
    "Excel, a stray cell at XFD5000": lambda: as_workbook([HEADER, *[{"A": 1, "B": 2}] * 4_998, {"XFD": 1}]),
    "Excel, 30 stray cells to XFD5000": lambda: as_workbook(
        [HEADER, *[{"A": 1, "B": 2}] * 4_969, *[{"XFD": 1}] * 30]
    ),
    "Excel, 32 KB text in 80,000 rows": lambda: as_workbook([HEADER, *[{"A": None}] * 80_000], "x" * 32_000),
    "Excel, 32 KB text merged over 80,000 rows": lambda: as_workbook(
        [HEADER, {"A": None, "B": 1}, *[{"B": 1}] * 80_000], "x" * 32_000, "A2:A80002"
    ),
    "Excel, one text of 480 MiB": lambda: as_workbook([HEADER, {"A": None, "B": 1}], "x" * 480 * MIB),
    "Excel, 32 KB text in 4,000 rows": lambda: as_workbook(
        [HEADER, *[{"A": None, "B": 1}] * 4_000], "x" * 32_000
    ),
    "Excel, 32 KB text in 12,000 rows": lambda: as_workbook([HEADER, *[{"A": None}] * 12_000], "x" * 32_000),
    "OpenDocument, one cell 90 million times": lambda: files.as_open_document(90_000, 1_000),
    "CSV, one text of 480 MiB": lambda: pack("note,y\n", 1, "x", 480 * MIB, ",1\n", 1),
    "CSV, one text of 120 MB in many lines": lambda: pack(
        'note,y\n"', 1, "x" * 999 + "\n", 120_000, '",1\n', 1
    ),
    "CSV, the same below 1,000 rows": lambda: pack(
        "a,1\n", 1_000, '"', 1, "x" * 999 + "\n", 120_000, '",1\n', 1
    ),
    "CSV, 130 million blank lines": lambda: pack("a,y\n1,2\n", 1, "\n", 130_000_000, "3,4\n", 1),
    "CSV, a table of 130 MB of text": lambda: pack("note,y\n", 1, "x" * 10_000 + ",1\n", 13_000),
    "CSV, 16 rows of 8 MB": lambda: pack("note,y\n", 1, "xyz" * 2_600_000 + ",1\n", 16),
    "CSV, 130 MB of distinct texts": lambda: pack(
        "note,y\n", 1, "".join(f"{'x' * 10_000}{row},1\n" for row in range(13_000)), 1
    ),
    "CSV, 50,000 columns": lambda: pack("0,1,a," * 16_666 + "0,1\n", 20),
    "CSV, 50 million zeros": lambda: pack("0," * 49 + "0\n", 1_000_000),
    "JSON, 15,000 distinct keys": lambda: files.with_distinct_keys(15_000),
    "JSON, the same as one object": lambda: json.dumps(
        {f"c{n}": {f"r{n}": 1} for n in range(15_000)}
    ).encode(),
    "JSON, one text of 480 MiB": lambda: pack('[{"note":"', 1, "x", 480 * MIB, '"}]', 1),
    "JSON, a list of 50 million lists": lambda: pack('[{"note":[', 1, "[],", 50_000_000, "[]]}]", 1),
    "JSON, a list of 2.5 million lists": lambda: pack('[{"note":[', 1, "[],", 2_500_000, "[]]}]", 1),
    "JSON, 5,700 distinct keys": lambda: files.with_distinct_keys(5_700),
    "JSON, 6 million short texts": lambda: pack('{"note":[', 1, '"ab",', 6_000_000, '"c"]}', 1),
    "JSON, one text of 120 MB": lambda: pack('[{"note":"', 1, "x", 120_000_000, '"}]', 1),
    "JSON, nested 100,000 deep": lambda: ('{"a":' * 10**5 + "1" + "}" * 10**5).encode(),
    "JSON, 40,000 keys under one of 100 KB": lambda: json.dumps(
        [{"x" * 10**5: {f"k{n}": 1 for n in range(40_000)}}]
    ).encode(),
    "ARFF, 100 KB label in 100,000 rows": lambda: files.as_sparse_arff(10**5, 10**5),
    "ARFF, 40 million labels": lambda: pack(
        "@attribute a {\n", 1, "ab," * 1_000 + "\n", 40_000, "}\n@data\n", 1
    ),
    "LIBSVM, index 2 billion": lambda: b"1 2000000000:1\n0 1:1\n",
    "LIBSVM, a table of 400 MB": lambda: b"1 5000:1\n0 1:1\n" * 5_000,
    "MATLAB, 900 MB in a struct": lambda: files.as_matlab(X=np.eye(3), more={"zeros": np.zeros(111_000_000)}),
    "Stata, 100 KB text in 50,000 rows": lambda: as_stata(10**5, 50_000),
    "SPSS, a label in a million rows": lambda: as_labelled_spss(1_000_000),
}


def read(upload: Path) -> None:
    try:
        description = ingest(upload, upload.with_name("table"), ReadOptions(), Limits())
        outcome = f"{description.rows:,} × {len(description.columns):,}"
    except Refusal as refusal:
        outcome = f"{refusal.status} {refusal.detail}"
    upload.with_name("outcome").write_text(outcome)


def measure(content: bytes) -> str:
    """The peak of a new process that reads the file, with its children, and their processor time."""
    with tempfile.TemporaryDirectory() as folder:
        upload, outcome = Path(folder, "upload"), Path(folder, "outcome")
        upload.write_bytes(content)
        outcome.write_text("stopped")
        before, peak = psutil.Process().cpu_times(), 0
        reader = multiprocessing.get_context("spawn").Process(target=read, args=(upload,))
        reader.start()
        while reader.is_alive():
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [parent := psutil.Process(reader.pid), *parent.children()]
                peak = max(peak, sum(process.memory_info().rss for process in family))
                for process in family if peak > STOP_AT_BYTES else ():
                    process.kill()
            time.sleep(0.02)
        after = psutil.Process().cpu_times()
        seconds = after.children_user + after.children_system - before.children_user - before.children_system
        return f"{len(content) / 1e3:.0f} KB, {peak / 1e6:.0f} MB, {seconds:.1f} s: {outcome.read_text()}"


if __name__ == "__main__":
    for name, make in FILES.items():
        if "".join(sys.argv[1:]) in name:
            print(f"{name}: {measure(make())}", flush=True)

"""Loads a workbook's sheets and drops them, so that the caller can watch how much memory that takes.

It runs as a script, and imports nothing of Foldwise, so it starts quickly.
"""

import sys

from python_calamine import CalamineWorkbook

if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:  # noqa: PTH123
        workbook = CalamineWorkbook.from_filelike(file)
    for name in workbook.sheet_names:
        workbook.get_sheet_by_name(name)

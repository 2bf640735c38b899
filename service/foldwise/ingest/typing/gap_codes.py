"""Numbers that stand for a gap, such as -999."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.notes import AS_WRITTEN, counted
from foldwise.ingest.typing.measurements import MOST_LEVELS
from foldwise.ingest.typing.numbers import normalize_numbers
from foldwise.ingest.upload import Upload
from foldwise.refusal import quote

_NINES = re.compile(r"-?99+(\.9+)?")
_SMALL_CODES = (0, -1, -9)
_CODES_IN_FAMILY = 3
# A code lies this many times the range of the other values away from them.
_FAR = 2
# Zero is doubted in up to this share of the rows. More are an amount that many do not have.
_MOST_ZEROS = 0.2


def replace_gap_codes(name: str, values: pa.ChunkedArray, upload: Upload) -> pa.ChunkedArray:
    """The values with a gap in place of each certain code. A likely code only raises a doubt."""
    low, high = pc.min_max(values).as_py().values()
    # Flags, of which a table may have thousands, need no closer look.
    if low is None or (low >= -1 and high <= 1 and pa.types.is_integer(values.type)):
        return values
    for code in low, high:
        is_nines = _NINES.fullmatch(_format_code(code))
        if low == high or not (is_nines or (code == low and code in _SMALL_CODES)):
            continue
        present = values.drop_null().to_numpy()
        others = present[present != code]
        count = len(present) - len(others)
        is_apart = _stands_apart(code, count, others)
        if is_apart and is_nines and not upload.options.as_written and _is_certain(code, others):
            upload.notes.about(
                name,
                f"{_format_code(code)} was read as missing, in {counted(count, 'cell')}. {AS_WRITTEN}",
                gap_code=code,
            )
            # A column may have a code for each reason of a gap.
            return replace_gap_codes(
                name, normalize_numbers(pc.if_else(pc.equal(values, code), None, values)), upload
            )
        if is_apart or (is_nines and _lies_below(code, count, others)):
            _note_doubt(name, [code], count, others, upload)
        elif is_nines:
            _doubt_family(name, code, present, upload)
    return values


def _doubt_family(name: str, code: float, present: np.ndarray, upload: Upload) -> None:
    """Raises a doubt about codes such as 97, 98 and 99, each of which hides how far the others stand apart."""
    is_code = np.isin(present, code - np.sign(code) * np.arange(_CODES_IN_FAMILY))
    count, others = int(is_code.sum()), present[~is_code]
    if len(others) and _stands_apart(code, count, others):
        _note_doubt(name, np.unique(present[is_code]).tolist(), count, others, upload)


def _note_doubt(name: str, codes: list[float], count: int, others: np.ndarray, upload: Upload) -> None:
    texts = [_format_code(code) for code in codes]
    upload.notes.about(
        name,
        f"{' or '.join(texts)} stands in {counted(count, 'cell')}, apart from the other values "
        f"({others.min():g} to {others.max():g}). If it means a gap, give the dataset "
        f'"missing_values": {{{quote(name)}: [{", ".join(texts)}]}} in the spec.',
        is_doubt=True,
    )


def _format_code(code: float) -> str:
    return str(code).removesuffix(".0")


def _stands_apart(code: float, count: int, others: np.ndarray) -> bool:
    low, high = float(others.min()), float(others.max())
    share = count / (count + len(others))
    if code == 0:
        # As with blood pressure: the rest keep well away from zero, and close to their mean.
        if count < 2 or share > _MOST_ZEROS or low < others.mean() / 5:
            return False
        return bool(others.std() < 0.4 * others.mean()) and len(np.unique(others)) > MOST_LEVELS
    if code == -1:
        # Where it is rarer than 0, it is the tail of the values.
        is_spike = count > max(2, int(np.count_nonzero(others == 0)))
        return is_spike and share <= 0.5 and low >= 0 and len(np.unique(others)) > MOST_LEVELS
    is_far = low < high and max(low - code, code - high) > _FAR * (high - low)
    if code > 0:
        return is_far and share <= 0.5
    return is_far or (low >= 0 and count > 2 and low < high)


def _lies_below(code: float, count: int, others: np.ndarray) -> bool:
    """Whether it repeats as the only negative value, or lies more than half the range of the others below them."""
    low, high = float(others.min()), float(others.max())
    return code < 0 and low < high and ((low >= 0 and count > 1) or low - code > (high - low) / 2)


def _is_certain(code: float, others: np.ndarray) -> bool:
    # Among prices such as 19.99, -99.99 is a refund.
    is_price = code % 1 != 0 and np.isclose(np.abs(others) % 1, -code % 1).mean() > 0.5
    return code < 0 and not is_price and not _may_be_classes(others)


def _may_be_classes(others: np.ndarray) -> bool:
    """Whether they are a few integers, or all integers from 0 or 1 up.

    The target is chosen later, and must not have lost a class.
    """
    distinct = np.unique(others)
    is_enumeration = distinct[0] in (0, 1) and float(distinct[-1]) - float(distinct[0]) == len(distinct) - 1
    return bool(np.all(distinct % 1 == 0)) and (len(distinct) <= MOST_LEVELS or is_enumeration)

"""Numbers as people write them."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.ingest.notes import AddNote
from foldwise.ingest.table import Series, Table, is_text
from foldwise.ingest.typing.cells import DistinctTexts
from foldwise.refusal import Refusal, quote

_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
CURRENCY = r"(?:(?:US|[RAC])?\$|[€£¥₹]|USD|EUR|GBP|CHF|INR)"

_ONE_SCALE = "If that is wrong, write all cells on one scale and upload the file again."
_UNAMBIGUOUS_SUFFIX = "0e0"
_OTHER_MARK = {".": ",", ",": "."}
_EXACT_IN_FLOAT = 2**53
_PROBED_CELLS = 20
_SAMPLED_ROWS = 2_000
_SAMPLED_COLUMNS = 200


def _number_pattern(mark: str) -> str:
    point, thousands = re.escape(mark), re.escape(_OTHER_MARK[mark])
    grouped = rf"[1-9]\d{{0,2}}(({thousands}\d{{3}})+|([ '’]\d{{3}})+)|[1-9]\d?(,\d\d)+{thousands}\d{{3}}"
    return rf"^[+-]?((\d+|{grouped})({point}\d*)?|{point}\d+)([eE][+-]?\d+)?$"


NUMBER = {mark: _number_pattern(mark) for mark in _OTHER_MARK}


def format_unambiguously(number: float) -> str:
    """The number as text, with a suffix where 1.234 could be taken for a thousand and more."""
    text = repr(number).removesuffix(".0")
    return text + _UNAMBIGUOUS_SUFFIX if text[-4:-3] == "." and _AMBIGUOUS.fullmatch(text) else text


def restore_labels(texts: pa.Array) -> pa.Array:
    """Undoes `format_unambiguously`, for numbers that turn out to stand among words."""
    if not _any(pc.ends_with(texts, _UNAMBIGUOUS_SUFFIX)):
        return texts
    return pc.replace_substring_regex(texts, f"^({_AMBIGUOUS.pattern}){_UNAMBIGUOUS_SUFFIX}$", r"\1")


def normalize_numbers(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The numbers in the one form in which they are kept: the narrowest exact integers, else float64."""
    if not pa.types.is_integer(values.type):
        floats = _keep_finite(values.cast(pa.float64()))
        try:
            values = floats.cast(pa.int64())
        except pa.ArrowInvalid:
            # Adding zero turns -0.0 into 0.0.
            return pc.add(floats, 0.0)
    low, high = (end or 0 for end in pc.min_max(values).as_py().values())
    bits = max(high, ~low).bit_length()
    return values.cast(next(f"int{width}" for width in (8, 16, 32, 64) if bits < width), safe=False)


def _keep_finite(floats: pa.ChunkedArray) -> pa.ChunkedArray:
    is_finite = pc.is_finite(floats)
    return floats if pc.all(is_finite).as_py() else pc.if_else(is_finite, floats, None)


def read_plain(cells: pa.ChunkedArray, mark: str | None) -> pa.ChunkedArray | None:
    """The numbers of a column that a program wrote, read quickly. None if any cell needs a closer look."""
    if mark == ",":
        if _any(pc.match_substring(cells, ".")):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        # A cast that fails is slow, so a few cells go first.
        cells.slice(0, _PROBED_CELLS).cast(pa.float64())
        normalized = normalize_numbers(_cast(cells))
    except pa.ArrowInvalid:
        return None
    return None if _may_be_rounded(normalized) else normalized


def _cast(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    # Single digits are quicker to read as integers. Among longer cells, Arrow would take 0x1F for one.
    return cells.cast(pa.int8() if _are_single_characters(cells) else pa.float64())


def _are_single_characters(cells: pa.ChunkedArray) -> bool:
    return pc.max(pc.binary_length(cells)).as_py() == 1


def read_exact(plain: pa.Array) -> pa.ChunkedArray | None:
    """The numbers of what `standardize` gave. None for integers too long to keep, which only ids are."""
    numbers = plain.cast(pa.float64())
    if _may_be_rounded(numbers) and pc.all(pc.match_substring_regex(plain, r"^[+-]?\d+(\.0*)?$")).as_py():
        try:
            numbers = pc.replace_substring_regex(plain, r"^\+|\.0*$", "").cast(pa.int64())
        except pa.ArrowInvalid:
            return None
    return normalize_numbers(pa.chunked_array([numbers]))


def _may_be_rounded(numbers: pa.Array | pa.ChunkedArray) -> bool:
    return any(abs(end or 0) >= _EXACT_IN_FLOAT for end in pc.min_max(numbers).as_py().values())


def are_codes(texts: pa.ChunkedArray, numbers: pa.ChunkedArray) -> bool:
    """Whether integers have leading zeros, as the postcode 02139 has. Two digits may be an hour or a month."""
    if not pa.types.is_integer(numbers.type) or _are_single_characters(texts):
        return False
    from_zero = texts.filter(pc.starts_with(texts, "0")).unique()
    return any(len(text) > 2 and text.isdigit() for text in from_zero.to_pylist())


def strip_formatting(cells: DistinctTexts, note: AddNote) -> pa.Array:
    """Takes off what a spreadsheet's number formats put on: currency, percent and unusual minus signs."""
    texts = pc.if_else(pc.match_substring_regex(cells.texts, rf"^([^A-Za-z]|{CURRENCY})"), cells.texts, None)
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), "^[−–]", "-")
    if not _any(pc.match_substring_regex(texts, rf"{CURRENCY}|[%)-]$")):
        return texts
    texts = _strip_currency(texts, note)
    has_negatives = _any(pc.match_substring_regex(texts, "[)-]$"))
    # With no ordinary number beside them, (1) and (2) are more likely labels than debts.
    if has_negatives and _any(pc.match_substring_regex(texts, r"^\d.*[\d%]$|\d[.,]\d")):
        texts = pc.replace_substring_regex(texts, r"^\((\d[\d., ]*%?)\)$|^(\d[\d., ]*)-$", r"-\1\2")
    return _strip_percent(replace(cells, texts=texts), note)


def _strip_currency(texts: pa.Array, note: AddNote) -> pa.Array:
    first = pc.index(pc.match_substring_regex(texts, CURRENCY), True).as_py()
    if first < 0:
        return texts
    symbol = re.findall(CURRENCY, texts[first].as_py())[0]
    sign = re.escape(symbol)
    is_signed = pc.match_substring_regex(texts, rf"^[-(]?{sign}|{sign}\)?$")
    bare = pc.if_else(is_signed, _remove(texts, f"{symbol} ", f" {symbol}", symbol), texts)
    if _any(pc.match_substring_regex(bare, CURRENCY)):
        return texts
    note(f"the sign {symbol} was taken off the numbers.")
    bare = pc.ascii_trim_whitespace(bare)
    # Accountants write zero as "$ -".
    return pc.if_else(pc.equal(bare, "-"), "0", bare)


def _strip_percent(cells: DistinctTexts, note: AddNote) -> pa.Array:
    """The texts without percent signs. If only some have one, the commoner spelling sets the scale."""
    texts = cells.texts
    signed = cells.count(pc.match_substring_regex(texts, r"\d ?%$"))
    if not signed:
        return texts
    lacks_sign = pc.match_substring_regex(texts, r"^-?([2-9]|[1-9]\d+)([.,]\d+)?$")
    if cells.count(lacks_sign) > signed:
        note(f"12% was read as 12, because most cells have no percent sign. {_ONE_SCALE}", is_doubt=True)
        return pc.replace_substring_regex(texts, r"(\d) ?%$", r"\1")
    note("percentages were read as fractions, 12% as 0.12.")
    if lacks_sign.true_count:
        note(
            f"numbers of 2 or more were taken for percentages that lack their sign. {_ONE_SCALE}",
            is_doubt=True,
        )
        texts = pc.if_else(lacks_sign, pc.binary_join_element_wise(texts, "%", ""), texts)
    return pc.replace_substring_regex(texts, r"(\d) ?%$", r"\1e-2")


def standardize(texts: pa.Array, mark: str) -> pa.Array:
    """Each number with a point and no thousands separator, else null. `mark` settles those that read two ways."""
    usual = _standardize_with(texts, mark)
    return pc.coalesce(usual, _standardize_with(pc.if_else(usual.is_null(), texts, None), _OTHER_MARK[mark]))


def _standardize_with(texts: pa.Array, mark: str) -> pa.Array:
    numbers = pc.if_else(pc.match_substring_regex(texts, NUMBER[mark]), texts, None)
    return pc.replace_substring(_remove(numbers, _OTHER_MARK[mark], " ", "'", "’"), ",", ".")


def _remove(texts: pa.Array, *parts: str) -> pa.Array:
    """The texts without any of the parts. This is several times quicker than one regular expression."""
    for part in parts:
        texts = pc.replace_substring(texts, part, "")
    return texts


def find_proven_marks(texts: pa.Array) -> set[str]:
    """The decimal marks of the numbers that can be read in one way only."""
    point, comma = (pc.match_substring_regex(texts, NUMBER[mark]) for mark in ".,")
    proofs = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    return {mark for mark, proof in proofs.items() if _any(proof)}


def detect_decimal_mark(table: Table) -> str | None:
    """The decimal mark of a whole file, if the first rows of its columns prove one and not the other."""
    columns = [series for series in table if is_text(series.values)]
    samples = {
        series.name: pc.utf8_trim(series.values.slice(0, _SAMPLED_ROWS).unique(), " \t\xa0%$€£¥₹")
        for series in columns[:: 1 + len(columns) // _SAMPLED_COLUMNS]
    }
    # Semicolons come from the countries that write a thousand as 1.000.
    has_semicolons = any(series.delimiter == ";" for series in columns)
    if not has_semicolons and not any(_any(pc.match_substring(sample, ",")) for sample in samples.values()):
        return None
    numeric = {name: sample for name, sample in samples.items() if _are_numbers(sample)}
    marks = set[str]().union(*map(find_proven_marks, numeric.values()))
    if has_semicolons and not marks:
        for name, sample in numeric.items():
            _refuse_ambiguous(sample, ".", name)
    return marks.pop() if len(marks) == 1 else None


def _are_numbers(texts: pa.Array) -> bool:
    """Whether nearly all texts with digits are numbers. "1,2" among "1,2,3" proves no decimal mark."""
    with_digits = texts.filter(pc.match_substring_regex(texts, r"\d"))
    return standardize(pc.utf8_normalize(with_digits, "NFKC"), ".").null_count <= 0.05 * len(with_digits)


def choose_decimal_mark(texts: pa.Array, file_mark: str | None, series: Series) -> str:
    """The decimal mark by which a column's cells like 1,234 and 1.234 are read."""
    proven = find_proven_marks(texts)
    if len(proven) == 1:
        return proven.pop()
    if file_mark is None and series.delimiter != ",":
        _refuse_ambiguous(texts, ",", series.name)
    return file_mark or "."


def _refuse_ambiguous(texts: pa.Array, mark: str, name: str | None) -> None:
    is_ambiguous = pc.match_substring_regex(texts, f"^{_AMBIGUOUS.pattern}$")
    ambiguous = texts.filter(pc.and_(is_ambiguous, pc.match_substring(texts, mark)))
    if len(ambiguous):
        raise Refusal(
            f"In column {quote(name)}, the {quote(mark)} of {quote(ambiguous[0].as_py())} may mark decimals "
            'or thousands. Name the decimal mark: "decimal=," or "decimal=.".'
        )


def _any(flags: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pc.any(flags).as_py())

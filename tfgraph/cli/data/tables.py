"""CSV, as programs and spreadsheets write it."""

import contextlib
import csv
import io
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import IO, Any

import numpy as np

from tfgraph.dialect import Array, DType, dense, dtypes, literals, shapes
from tfgraph.errors import Error, require

_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d{1,4})?|inf(inity)?|nan)", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MISSING = re.compile(r"na|n/a|null|none|-|\?|#n/a|#[a-z/0]+[!?]|##+", re.IGNORECASE)  # With spreadsheets' errors.
_NUMERIC = re.compile(r"[-+\u2212]?[.,]?\d[\d\s.,e%+-]*")
_TRUTH = {"true": 1, "false": 0}

Rows = dict[int, list[str]]  # By line number.


def read(text: str, name: str, dtype: DType) -> Array:
    """A matrix. Above numbers, rows of words are headings; above strings, only the input's own name is."""
    rows = _rows(text, spaces_separate=dtype is not dtypes.string)
    if dtype is dtypes.string:
        rows = {line: cells for index, (line, cells) in enumerate(rows.items()) if index or cells != [name]}
        return dense.strings(list(_rectangular(rows).values()))
    rows = _rectangular(_below_headings({line: [cell.strip() for cell in cells] for line, cells in rows.items()}))
    return _numbers(rows, dtype)


def named_columns(text: str, wanted: Mapping[str, DType]) -> dict[str, Array]:
    """The columns whose headings are among the wanted names, each as a matrix. The others are skipped."""
    rows = _rows(text, spaces_separate=False)
    spellings = {name.casefold(): name for name in wanted} | {name: name for name in wanted}
    while rows:
        heading = rows.pop(next(iter(rows)))
        if any(names := [spellings.get(cell.strip()) or spellings.get(cell.strip().casefold()) for cell in heading]):
            break
    else:
        return {}
    require(rows, "there are no rows of values")
    for line, cells in rows.items():
        fits = len(cells) >= len(heading) and not any(cells[len(heading) :])
        require(fits, f"line {line} has {len(cells)} value(s), and the heading has {len(heading)}")
    found = {}
    for index, name in enumerate(names):
        if name is not None:
            require(name not in found, f"two columns are called {name!r}")
            found[name] = _column(rows, index, wanted[name], is_padded=heading[index] != heading[index].strip())
    return found


def _column(rows: Rows, index: int, dtype: DType, is_padded: bool) -> Array:
    """Spaces are part of a string, unless the heading is padded with them too."""
    if dtype is dtypes.string:
        return dense.strings([[cells[index].strip() if is_padded else cells[index]] for cells in rows.values()])
    return _numbers({line: [cells[index].strip()] for line, cells in rows.items()}, dtype, first_column=index + 1)


def write(file: IO[bytes], arrays: Mapping[str, Array]) -> None:
    """A heading, and a row for each example. An output with several elements for each has a column for each."""
    arrays = {name: np.atleast_1d(array) for name, array in arrays.items()}
    if len({len(array) for array in arrays.values()}) > 1:
        found = ", ".join(f"{name} {shapes.show(array.shape)}" for name, array in arrays.items())
        raise Error(f"the outputs of a CSV file must share their first dimension, found {found}; choose with --output")
    heading, columns = [], []
    for name, array in arrays.items():
        heading += [name + shapes.show(at) * (array.ndim > 1) for at in np.ndindex(array.shape[1:])]
        columns += list(array.reshape(len(array), math.prod(array.shape[1:])).T)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([heading, *(map(_cell, cells) for cells in zip(*columns))])
    file.write(text.getvalue().encode(errors="surrogateescape"))


def _cell(value: Any) -> str:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def row(text: str, dtype: DType) -> Array | None:
    """Numbers with commas or spaces between them, or None if the text is something else."""
    numbers = [_number(cell, dtype) for cell in re.split(r"\s*,\s*|\s+", text.strip().lower())]
    return None if None in numbers else literals.as_array(numbers, dtype)


def _rows(text: str, spaces_separate: bool) -> Rows:
    lines = io.StringIO(text, newline=None).readlines()
    if lines and (declared := re.fullmatch(r'"?sep=([^"\s]|\t)"?\s*', lines[0])):
        lines[0], delimiter = "", declared[1]
    else:
        unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines[:1000]]
        counts = {mark: sum(mark in line for line in unquoted) for mark in "\t;|,"}
        delimiter = max(counts, key=counts.__getitem__)
        if not counts[delimiter] and spaces_separate:
            lines, delimiter = [line.strip() for line in lines], " "
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaces_separate, strict=not spaces_separate)
    try:
        return {reader.line_num: cells for cells in reader if "".join(cells).strip()}  # noqa: B035
    except csv.Error as error:
        raise Error(f"line {reader.line_num}: {error}") from None


def _below_headings(rows: Rows) -> Rows:
    rows = {line: cells for line, cells in rows.items() if not cells[0].startswith("#") or _is_datum(cells[0])}
    heading: list[str] = []
    for line, cells in list(rows.items()):
        is_numbered = len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]
        if any(map(_is_datum, cells)) and not is_numbered:
            break
        heading = rows.pop(line)
    for line, cells in rows.items():
        for name, cell in zip(heading, cells):
            require(cell or not name, f"line {line}: the column {name!r:.40} has an empty cell")
    has_index = heading[:1] == [""]  # pandas and R write row labels in a first column without a name.
    return {line: cells[has_index:] for line, cells in rows.items()}


def _is_datum(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (_NUMBER, _NUMERIC, _MISSING)) or cell.lower() in _TRUTH


def _rectangular(rows: Rows) -> Rows:
    """Without the empty columns that a spreadsheet leaves on either side."""
    filled = {index for cells in rows.values() for index, cell in enumerate(cells) if cell}
    require(filled, "there are no rows of values")
    start, end = min(filled), max(filled) + 1
    for line, cells in rows.items():
        require(len(cells) >= end, f"line {line} has {len(cells) - start} value(s), and another has {end - start}")
    return {line: cells[start:end] for line, cells in rows.items()}


def _check_separators(rows: Rows) -> None:
    """A comma inside a cell is a decimal comma, unless it could separate thousands."""
    cells = [(line, cell) for line, cells in rows.items() for cell in cells if "," in cell or "." in cell]
    commas = [(line, cell) for line, cell in cells if "," in cell]
    if commas and (all(_GROUPED.fullmatch(cell) for _, cell in commas) or any("." in cell for _, cell in cells)):
        line, cell = commas[0]
        raise Error(f"line {line}: {cell!r:.40} is ambiguous; write a decimal point and no thousands separators")


def _numbers(rows: Rows, dtype: DType, first_column: int = 1) -> Array:
    _check_separators(rows)
    matrix = []
    for line, cells in rows.items():
        numbers = [_number(cell.replace(",", ".").replace("\u2212", "-").lower(), dtype) for cell in cells]
        if None in numbers:
            index = numbers.index(None)
            found = f"{cells[index]!r:.40}" if cells[index] else "an empty cell"
            raise Error(f"line {line}, column {first_column + index}: expected a number, found {found}")
        matrix.append(numbers)
    return literals.as_array(matrix, dtype)


def _number(cell: str, dtype: DType) -> Any:
    if _NUMBER.fullmatch(cell):
        is_whole = dtype.is_integer and abs(float(cell)) < 2**65 and Decimal(cell) == int(Decimal(cell))
        return int(Decimal(cell)) if is_whole else float(cell)
    with contextlib.suppress(ValueError):
        return complex(cell) if dtype.is_complex else _TRUTH.get(cell)
    return None

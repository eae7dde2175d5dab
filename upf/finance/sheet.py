"""Finding a table in a CSV file, as a spreadsheet saves it or a person types it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from upf.errors import DataError

_BLANKS = {"", "-", "--", "–", "—", "na", "n/a", "n.a.", "#n/a", "nan", "none", "null"}
_SUMMARIES = {"total", "totals", "sum", "average", "mean"}
_SEVERAL_CELLS = r"([,;\t|][^,;\t|\n]*){3}"


class Cell(NamedTuple):
    """A cell's text, empty if it is marked as missing, and where it is."""

    row: int
    column: str
    text: str

    def refused(self, reason: str) -> DataError:
        shown = repr(self.text) if self.text else "cell"
        return DataError(f"Row {self.row}: the {self.column} {shown} {reason}.")


def read_sheet(
    path: Path, headings: Mapping[str, Sequence[str]], required: Sequence[str]
) -> tuple[dict[str, list[Cell]], str]:
    """The cells of each known column, and the separator. Rows are numbered as a spreadsheet does.

    Args:
        path: The file.
        headings: For each column's name, the other headings it may have.
        required: The columns by which the header is recognised.
    """
    try:
        # Only ASCII cells are used, so a title or note in another encoding does no harm.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise DataError(f"The file cannot be read: {error.strerror}.") from error
    known = {heading: name for name, others in headings.items() for heading in (name, *others)}
    lacking = list(required)
    for separator in ",;\t|":
        rows = _rows(text, separator)
        for number, header in rows:
            names = [known.get(_plain(heading)) for heading in header]
            lacking = min(lacking, [name for name in required if name not in names], key=len)
            if not lacking:
                return _columns(number, header, names, rows), separator
    raise DataError(
        f"No row names the columns {', '.join(required)}: {', '.join(lacking)} not found. Give "
        'the table that header, and save it as "CSV UTF-8".'
    )


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for number, row in enumerate(reader, 1):
            yield number, [unicodedata.normalize("NFKC", cell).strip() for cell in row]
    except csv.Error as error:
        raise DataError(f"Line {reader.line_num} is not CSV ({error}).") from error


def _plain(heading: str) -> str:
    """'Call_Price (GBP)' becomes 'call'."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"[(\[].*[)\]]", "", heading.lower()))
    return " ".join(word for word in words if word not in ("price", "level"))


def _columns(
    first: int, header: list[str], names: list[str | None], rows: Iterator[tuple[int, list[str]]]
) -> dict[str, list[Cell]]:
    columns: dict[str, list[Cell]] = {name: [] for name in names if name}
    if twice := [name for name in columns if names.count(name) > 1]:
        raise DataError(f"Row {first}: two columns could be the {twice[0]}. Rename one.")
    for number, row in rows:
        if row == header or _is_remark(row):
            continue
        if any(row[len(header) :]):
            raise DataError(
                f"Row {number} has more cells than the header. A number that contains the "
                "separator must be in quotation marks."
            )
        # An unclosed quotation mark would swallow the following days without a word.
        if any(re.search(rf"\n.*{_SEVERAL_CELLS}", cell) for cell in row):
            raise DataError(f"Row {number} opens a quotation mark and does not close it.")
        for name, cell in zip(names, row + [""] * len(names), strict=False):
            if name:
                columns[name].append(Cell(number, name, "" if cell.lower() in _BLANKS else cell))
    return columns


def _is_remark(row: list[str]) -> bool:
    """Whether a row is empty, a comment, a total or a line of words, and so no day's quotes."""
    filled = [cell for cell in row if cell]
    if not any(re.search(r"\d", cell) for cell in filled):
        return True
    lead = filled[0].lower()
    note = len(filled) == 1 and not lead[0].isdigit() and not re.search(_SEVERAL_CELLS, lead)
    return note or lead.startswith("# ") or lead.rstrip(":") in _SUMMARIES

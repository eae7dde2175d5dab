"""A reader's own CSV of option quotes, as a `Market`."""

import os
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from upf.errors import DataError, SettingError
from upf.finance.cells import dates, numbers
from upf.finance.market import Market, dated_market, expiry_date
from upf.finance.sheet import Cell, read_sheet

_PRICES = ("underlying", "call", "put")
_HEADINGS = {
    "date": ("trade date", "quote date"),
    "underlying": ("spot", "index"),
    "call": (),
    "put": (),
    "strike": (),
    "expiry": ("expiry date", "expiration", "expiration date"),
}


def read_quotes(
    path: str | os.PathLike[str],
    strike: float | None = None,
    expiry: str | date | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
) -> Market:
    """Read daily quotes of one call and one put from a CSV file.

    The columns are `date`, `underlying`, `call`, `put`, `strike` and `expiry`, in any order and
    among any others. The strike and expiry need be filled in only once. Rows may come in any order,
    and each is one step of the model. A quote that is zero or empty is missing.

    Args:
        path: The file, separated by commas, semicolons, tabs or bars.
        strike: The strike, if the file has none.
        expiry: The expiry, such as "2024-12-20", if the file has none.
        dayfirst: Whether 01/02/2024 is 1 February. Needed only if no date in the file settles it.
        decimal: The decimal mark, "." or ",". Needed only if no number in the file settles it.

    Raises:
        DataError: Something in the file is wrong or ambiguous. The message names the row.
    """
    file = Path(path).expanduser()
    given = None if expiry is None else expiry_date(expiry)
    if strike is not None and not (pd.api.types.is_number(strike) and 0 < strike < float("inf")):
        raise SettingError(f"strike must be a positive number; got {strike!r}.")
    try:
        return _read(file, strike, given, dayfirst, decimal)
    except DataError as error:
        raise DataError(f"{file}: {error}") from None


def _read(
    file: Path, strike: Any, expiry: Any, dayfirst: bool | None, decimal: str | None
) -> Market:
    columns, separator = read_sheet(file, _HEADINGS, ("date", *_PRICES))
    strikes, expiries = columns.get("strike", []), columns.get("expiry", [])
    figures = sorted([*strikes, *(cell for name in _PRICES for cell in columns[name])])
    # Where commas separate the cells and appear in no number, 1.250 is not a thousand.
    if decimal is None and separator == "," and not any("," in cell.text for cell in figures):
        decimal = "."
    value, day = numbers(figures, decimal), dates([*columns["date"], *expiries], dayfirst)
    for cell, number in value.items():
        if number < 0 or (number == 0 and cell.column == "strike"):
            raise cell.refused("must be positive")

    days: dict[date, tuple[Cell, list[float | None]]] = {}
    for when, *cells in zip(*(columns[name] for name in ("date", *_PRICES)), strict=True):
        prices = [value.get(cell) or None for cell in cells]
        if not any(prices):
            continue  # a holiday, or a day yet to come
        if not when.text:
            raise when.refused("is empty")
        if prices[0] is None:
            raise cells[0].refused("is missing or zero. Fill it in, or delete the row")
        if day[when] in days:
            raise when.refused(f"repeats the day of row {days[day[when]][0].row}. Keep one")
        days[day[when]] = when, prices
    if not any(any(prices[1:]) for _, prices in days.values()):
        raise DataError("There is no call or put quote below the header.")

    strike = _the_only("strike", strikes, value, strike)
    expiry = _the_only("expiry", expiries, day, expiry)
    for today, (when, _) in days.items():
        if today > expiry:
            raise when.refused(f"is after the expiry, {expiry}")
    _require_daily({today: when for today, (when, _) in days.items()})
    table = [prices for _, prices in days.values()]
    quotes = pd.DataFrame(table, pd.DatetimeIndex(list(days)), _PRICES, dtype=float)
    return dated_market(file.name, strike, expiry, quotes)


def _the_only(name: str, cells: list[Cell], values: dict[Cell, Any], only: Any) -> Any:
    """The one strike or expiry on which the argument and every filled cell agree."""
    source = f"{name}={only}"
    for cell in filter(values.__contains__, cells):
        if only is None:
            only, source = values[cell], f"that of row {cell.row}"
        if values[cell] != only:
            raise cell.refused(f"differs from {source}. A file holds one strike and one expiry")
    if only is None:
        raise DataError(f"The {name} is not given. Add a column called {name}, or pass {name}=.")
    return only


def _require_daily(days: dict[date, Cell]) -> None:
    """Days read as years, as in 24-03-15 for 2024-03-15, leave the rows about a year apart."""
    order = pd.Series(pd.to_datetime(sorted(days)))
    if order.diff().median() > pd.Timedelta(days=300):
        raise days[min(days)].refused(
            f"was read as {min(days)}, and the rows as years apart. Write dates as 2024-03-15"
        )

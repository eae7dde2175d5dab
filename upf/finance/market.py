"""Daily quotes of a call and a put, from any source, in the form that `option_model` takes."""

from dataclasses import dataclass, field, replace
from datetime import date

import pandas as pd

from upf.errors import SettingError


@dataclass(frozen=True, eq=False)
class Market:
    """A call and a put with one strike and one expiry.

    Filter it with `upf.UKF(option_model()).run(market.y, market.inputs)`.

    Attributes:
        name: Where the quotes came from, such as "ftse" or "simulated".
        strike: The strike price.
        quotes: One row a day, indexed by date: `underlying`, `call` and `put` as they were
            quoted, and `maturity`, the years left.
        truth: For a simulated market, the true `r` and `sigma` of each day. Otherwise None.
    """

    name: str
    strike: float
    quotes: pd.DataFrame = field(repr=False)
    truth: pd.DataFrame | None = field(default=None, repr=False)

    @property
    def y(self) -> pd.DataFrame:
        """`call` and `put` divided by the strike. A quote of zero is no price, and becomes NaN."""
        prices = self.quotes[["call", "put"]]
        return prices.mask(prices == 0) / self.strike

    @property
    def inputs(self) -> pd.DataFrame:
        """`moneyness`, the underlying divided by the strike, and `maturity`."""
        moneyness = self.quotes["underlying"] / self.strike
        return pd.DataFrame({"moneyness": moneyness, "maturity": self.quotes["maturity"]})

    def days(self, first: int, last: int) -> "Market":
        """Days `first` to `last`, counted from 1 and including both."""
        if not 1 <= first <= last <= len(self.quotes):
            raise SettingError(f"There are days 1 to {len(self.quotes)}; got {first} to {last}.")
        rows = slice(first - 1, last)
        truth = None if self.truth is None else self.truth.iloc[rows]
        return replace(self, quotes=self.quotes.iloc[rows], truth=truth)


def dated_market(name: str, strike: float, expiry: date, quotes: pd.DataFrame) -> Market:
    """A market from `underlying`, `call` and `put` by date, counting 365 days to the year."""
    quotes = quotes.sort_index().rename_axis("date")
    maturity = (pd.Timestamp(expiry) - quotes.index).days / 365
    return Market(name, float(strike), quotes.assign(maturity=maturity))


def expiry_date(expiry: str | date) -> date:
    """An expiry given as an argument, where only the unambiguous ISO form is taken."""
    try:
        return date.fromisoformat(str(expiry)[:10])
    except ValueError:
        raise SettingError(f"expiry must be a date such as '2024-12-20'; got {expiry!r}.") from None

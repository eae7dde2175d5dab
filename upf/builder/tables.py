"""Format numbers for prose, and DataFrames as Markdown tables, where maths is typeset."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import pandas as pd


def format_value(value: Any, spec: str = "") -> str:
    """Format with a true minus sign. With no `spec`, floats get three significant digits."""
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if not isinstance(value, Real) or isinstance(value, bool):
        return str(value)
    if not spec and not isinstance(value, Integral):
        spec = ".3g" if abs(float(value)) < 999.5 else ",.0f"
    return format(value, spec).replace("-", "−")


def flatten(frame: pd.DataFrame) -> pd.DataFrame:
    """One header row, with a meaningful index moved into the first columns."""
    flat = frame.set_axis(
        [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame], axis=1
    )
    if frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index):
        return flat.reset_index(drop=True)
    names = ["" if name is None else name for name in frame.index.names]
    return flat.reset_index(names=names, allow_duplicates=True)


def to_markdown(frame: pd.DataFrame, formats: str | Mapping[Any, str]) -> str:
    """A pipe table. A single format applies to the floats outside the index."""
    flat = flatten(frame)
    labels = flat.shape[1] - frame.shape[1]
    if not isinstance(formats, str) and (unknown := set(formats) - set(flat.columns)):
        raise ValueError(f"formats names {sorted(unknown)}, but the columns are {list(flat)}")
    columns = []
    for position, (name, column) in enumerate(flat.items()):
        if isinstance(formats, str):
            specs = [formats if position >= labels and isinstance(v, float) else "" for v in column]
        else:
            specs = [formats.get(name, "")] * len(column)
        cells = [
            "–" if pd.isna(value) else format_value(value, spec)
            for value, spec in zip(column, specs, strict=True)
        ]
        if position < labels - 1:
            repeated = flat.iloc[:, : position + 1].duplicated() & column.eq(column.shift())
            cells = ["" if again else cell for cell, again in zip(cells, repeated, strict=True)]
        numeric = position >= labels and all(c[:1] in "0123456789−+–" for c in cells)
        columns.append([str(name), "--:" if numeric else ":--", *cells])
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|").replace("\n", " ") for cell in row) + " |"
        for row in zip(*columns, strict=True)
    )

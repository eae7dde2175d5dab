"""Hold regenerated tables against their recorded copies in ``data/results/``."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from upf.builder.runs import Run

# Wide enough that a table of a few hundred sound rows passes, whatever the random numbers.
STANDARD_ERRORS = 4.5
# Deterministic rows may still differ in their last digits between machines.
ROUNDING = 1e-4


def rerecord(run: Run, results: Path) -> None:
    for counts in run.files("records"):
        results.mkdir(parents=True, exist_ok=True)
        name = f"{counts.stem}.csv"
        shutil.copyfile(run.folder / "tables" / name, results / name)
        print(f"Recorded {results / name}")


def differences(run: Run, results: Path) -> Iterator[str]:
    """Every way in which the run's tables depart from the record."""
    for counts in run.files("records"):
        name = f"{counts.stem}.csv"
        if not (results / name).is_file():
            yield f"{name} has no record in {results}"
            continue
        found = compare(
            pd.read_csv(run.folder / "tables" / name),
            pd.read_csv(results / name),
            json.loads(counts.read_text("utf-8")),
            complete=not run.substitution,
        )
        yield from (f"{name}: {difference}" for difference in found)


def compare(
    table: pd.DataFrame, record: pd.DataFrame, runs: list[int], complete: bool = True
) -> Iterator[str]:
    """Rows beyond Monte Carlo error, new rows and, if the table should be `complete`, lost rows."""
    if list(table) != list(record):
        yield f"the columns are {list(table)}, but {list(record)} are recorded"
        return
    measures = [name.removesuffix("_mean") for name in table if name.endswith("_mean")]
    keys = [name for name in table if not name.endswith(("_mean", "_var"))]
    both = table.assign(_runs=runs).merge(
        record, how="outer", on=keys, suffixes=("", "_recorded"), indicator=True
    )
    for row in both.to_dict("records"):
        which = ", ".join(str(row[key]) for key in keys)
        if row["_merge"] == "left_only":
            yield f"row ({which}) is not in the record"
        elif row["_merge"] == "right_only":
            if complete:
                yield f"recorded row ({which}) is missing"
        else:
            for measure in measures:
                new, old = row[f"{measure}_mean"], row[f"{measure}_mean_recorded"]
                variance = np.nansum([row[f"{measure}_var"], row[f"{measure}_var_recorded"]])
                allowed = STANDARD_ERRORS * np.sqrt(variance / row["_runs"])
                if not np.isclose(new, old, rtol=ROUNDING, atol=allowed, equal_nan=True):
                    yield f"({which}) has {measure} {new:g}, recorded as {old:g} ± {allowed:.2g}"

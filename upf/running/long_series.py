"""The Kalman filter and its smoother on a long series, with time as the batch axis."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from upf._support.arrays import Array
from upf._support.fast import blocks, diagonal, gram, identity, matvec, pieces, solve_lower
from upf._support.fast import triangular_root as root_of
from upf.errors import Error
from upf.maths.gaussian_update import GaussianBelief, missing_in, smoother_gain, update
from upf.maths.scan import Line, Stretch, boundaries
from upf.modelling.equations import Linear
from upf.modelling.model import Model
from upf.running.series import Series

# A scan costs as much as this many steps of the loop, and then a twentieth as much for each step.
_OVERHEAD, _MOST_ROWS = 40, 16
_PIECE_FLOATS = 2**20
# The scan and the plain steps must agree to this many standard deviations, rounding aside.
_AGREEMENT = 1e-8


@dataclass
class Sweep:
    """A filtered series. The tables, `root` among them, are `(steps, ..., runs)`."""

    model: Model
    series: Series
    lines: tuple[Line, Line]
    tables: dict[str, Array]

    @classmethod
    def of(cls, model: Model, series: Series, summarise: bool) -> Self | None:
        """None where the loop is quicker, or has something to say: it names any fault."""
        (steps, sensors, runs), states = series.values.shape, model.dimension
        if runs * (_OVERHEAD + steps / 20) > steps or states + sensors > _MOST_ROWS:
            return None
        if model.angles or not model.initial.gaussian:
            return None
        if (lines := _lines(model, series)) is None:
            return None
        shapes: dict[str, tuple[int, ...]] = {"log_evidence": ()}
        if summarise:
            shapes |= {"mean": (states,), "root": (states, states), "cov": (states, states)}
            shapes |= {"forecast": (sensors,), "forecast_cov": (sensors, sensors)}
        tables = {name: np.empty((*each, runs, steps)) for name, each in shapes.items()}
        for run in range(runs):
            root = root_of((model.initial.root[:, :, None],))
            belief = GaussianBelief(model.initial.mean[:, None], root)
            for rows in pieces(steps, _PIECE_FLOATS // (states + sensors) ** 2):
                own: dict[str, Array] = {
                    name: table[..., run, rows] for name, table in tables.items()
                }
                motion, sensor = (line.at(rows) for line in lines)
                y = np.ascontiguousarray(series.values[rows, :, run].T)
                if (last := _filtered(belief, motion, sensor, y, own)) is None:
                    return None
                belief = last
        return cls(model, series, lines, {k: np.moveaxis(t, -1, 0) for k, t in tables.items()})

    def still_holds(self) -> bool:
        """Whether the model gives the matrices and noises that it gave."""
        now = _lines(self.model, self.series)
        pairs = zip(sum(self.lines, ()), sum(now or (), ()), strict=False)
        return now is not None and all(np.array_equal(*pair) for pair in pairs)

    def smoothed(self) -> tuple[Array, Array]:
        """The Rauch-Tung-Striebel means and roots. Each step back is a line with no readings."""
        means, roots = (np.moveaxis(self.tables[name], 0, -1) for name in ("mean", "root"))
        (states, runs, steps), shifts, spreads = means.shape, 0 * means, roots.copy()
        for run in range(runs):
            for rows in reversed(pieces(steps - 1, _PIECE_FLOATS // (2 * states) ** 2)):
                now = slice(rows.start, end := min(rows.stop, steps - 1))
                later, root = slice(now.start + 1, end + 1), roots[..., run, now]
                # mˢ - m = G (mˢ_later - m_later) + G (m_later - m⁻),    G = C (P⁻)⁻¹
                moved = self.lines[0].at(later).moments(means[:, run, now], root)
                G, left_over = smoother_gain(root, moved)
                back = Line(G, matvec(G, means[:, run, later] - moved.mean), left_over)
                back = Line._make(np.ascontiguousarray(part[..., ::-1]) for part in back)
                last = GaussianBelief(shifts[:, run, end, None], spreads[..., run, end, None])
                shift, spread = boundaries(last, Stretch.reading(back, back, back.b[:0]))
                shifts[:, run, now], spreads[..., run, now] = shift[:, :0:-1], spread[..., :0:-1]
        return np.moveaxis(means + shifts, -1, 0), np.moveaxis(spreads, -1, 0)


def _filtered(
    start: GaussianBelief, motion: Line, sensor: Line, y: Array, tables: dict[str, Array]
) -> GaussianBelief | None:
    """Scan for the belief at the start of each block, then take plain steps through all blocks.

    Each block must end where the scan says that the next starts. Returns the last belief.
    """
    steps, missing = y.shape[1], missing_in(y)
    present = sensor
    if missing is not None:
        # In a missing sensor's place stands one that reads its own noise alone.
        seen = ~missing[:, None]
        noise = blocks((sensor.U * seen, identity(len(y)) * ~seen))
        present = Line(sensor.A * seen, sensor.b * ~missing, noise)
    stretches, block = Stretch.reading(motion, present, np.nan_to_num(y)), 1
    while steps > 256 * block * block:
        stretches, block = stretches.in_pairs(), 2 * block
    belief = scanned = boundaries(start, stretches)
    for offset in range(block):
        rows = slice(offset, None, block)
        prior = motion.at(rows).moved(*belief.select(slice(y[:, rows].shape[1])))
        forecast = sensor.at(rows).moments(*prior)
        belief, evidence = update(
            prior, forecast, y[:, rows] - forecast.mean, missing_in(y[:, rows])
        )
        found = {"log_evidence": evidence}
        if "mean" in tables:
            found |= {"mean": belief.mean, "root": belief.root, "cov": gram(belief.root)}
            found |= {"forecast": forecast.mean, "forecast_cov": forecast.cov}
        for name, value in found.items():
            tables[name][..., rows] = value
        if offset == (steps - 1) % block:
            last = belief.select(slice(-1, None))
    sound = np.isfinite(tables["log_evidence"]).all() and _agree(
        belief, scanned.select(slice(1, None))
    )
    return last if sound else None


def _agree(a: GaussianBelief, b: GaussianBelief) -> bool:
    """In standard deviations along every direction, which a root with a zero pivot lacks."""
    slack = 1e-14 * abs(a.mean) / diagonal(a.root)
    gap, ratio = solve_lower(a.root, a.mean - b.mean), solve_lower(a.root, b.root)
    close = (abs(gap) <= _AGREEMENT + 100 * slack.max(axis=0)).all()
    return bool(close and (abs(ratio - identity(len(gap))) <= _AGREEMENT).all())


def _lines(model: Model, series: Series) -> tuple[Line, Line] | None:
    """Both equations at every step; None unless they are linear and Gaussian throughout."""
    lines = []
    for equation, rows in (model.motion, model.dimension), (model.sensor, series.values.shape[1]):
        if type(equation) is not Linear:
            return None
        changing = callable(equation.matrix) or callable(equation.noise)
        every_u = [series.step(row) for row in range(len(series.values) if changing else 1)]
        try:
            matrices = list(map(equation.matrix_at, every_u))
            noises = list(map(equation.noise_at, every_u))
        except Error:
            return None
        if any(each.shape != (rows, model.dimension) for each in matrices):
            return None
        if any(not each.gaussian or each.dimension != rows for each in noises):
            return None
        roots = np.zeros((rows, rows, len(noises)))
        for k, each in enumerate(noises):
            roots[:, : each.root.shape[1], k] = each.root
        means = np.stack([each.mean for each in noises], axis=-1)
        lines.append(Line(np.stack(matrices, axis=-1), means, roots))
    return lines[0], lines[1]

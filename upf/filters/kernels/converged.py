"""Fits that are iterated until they stop moving, for the default UPF."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from upf._support.arrays import Array, Indices, Mask
from upf._support.fast import (
    columns,
    diagonal,
    identity,
    matmul,
    matvec,
    solve_lower,
    sum_squares,
    variances,
)
from upf.filters.linearisation import curved_parents, kalman_pass, misses
from upf.filters.noise_map import NoiseMap
from upf.maths.gaussian_update import LOG_2PI, GaussianBelief, squared_distance
from upf.maths.transforms import Moments, Transform

_MOST_PASSES, _SETTLED = 12, 0.1
# A reading may fold back once its bend Ω is this share of its variance. A fit is blurred once Ω is
# this share of the noise's: little, since sigma points miss the bend between their axes.
_FOLDED, _BLURRED = 0.02, 0.02
# The side starts, and their width, in standard deviations of the prior.
_SIDE, _SIDE_WIDTH = 3.0, 0.1
# Beyond this many of a line's standard deviations, its fit gives no draws.
_CLEAR_MISS = 6
# How much wider than its scale the process noise is taken to be, when it jumps.
_JUMP = 1e4


class Fit(NamedTuple):
    """A Gaussian for each parent's noise. It is `blurred` where the reading's ridge curves."""

    mean: Array
    root: Array
    log_evidence: Array
    blurred: Mask

    @property
    def gaussian(self) -> GaussianBelief:
        return GaussianBelief(self.mean, self.root)


def iterated(transform: Transform, move: NoiseMap, y: Array, start: GaussianBelief) -> Fit:
    """Kalman passes from `start`, each about the last, for those parents that are still moving."""
    count = y.shape[1]
    mean, root = start.mean.copy(), start.root + np.zeros(count)
    fit, busy = Fit(mean, root, np.empty(count), np.empty(count, bool)), np.arange(count)
    for _ in range(_MOST_PASSES):
        last = fit.gaussian.select(busy)
        new, evidence, line = kalman_pass(transform, move.select(busy), y[:, busy], last)
        (mean[:, busy], root[:, :, busy]), fit.log_evidence[busy] = new, evidence
        bend, noise = variances(line.bend), variances(line.noise)
        fit.blurred[busy] = ((bend > _BLURRED * noise) & ~np.isnan(y[:, busy])).any(axis=0)
        resized = np.log(diagonal(new.root) / diagonal(last.root)).sum(axis=0)
        moving = squared_distance(new, last.mean) + abs(resized) > _SETTLED
        if move.rank == 1:
            # Along one axis the sigma points see the whole bend, so a line that is straight as far
            # out as the new mean needs no pass to confirm it.
            reach = 1 + squared_distance(last, new.mean)
            moving &= ~(bend * reach**2 <= _BLURRED * noise).all(axis=0)
        if len(busy := busy[moving]) == 0:
            break
    # With no more axes than sensors, there is no ridge.
    return fit._replace(blurred=fit.blurred & (move.rank > len(y)))


def converged_fits(
    transform: Transform, move: NoiseMap, y: Array, hopeful: Callable[[Array], Mask]
) -> tuple[list[Fit], Indices]:
    """Up to three fits for each parent, and the parents that needed more than one pass.

    Only parents whose first evidence is `hopeful` get more. A fit that failed, or
    that found the same mode as another, has no evidence.
    """
    count, rank = y.shape[1], move.rank
    first, evidence, line = kalman_pass(transform, move, y)
    fits = [Fit(first.mean, first.root + np.zeros(count), evidence, np.zeros(count, bool))]
    bent, worthy = np.zeros(count, bool), hopeful(evidence)
    bent[curved_parents(move, first, line)] = True
    # A reading that folds back may have a second explanation, so start from each side too.
    share = variances(line.bend) / (variances(line.slope) + variances(line.noise))
    share = share * bent + _turns_back(move, line, y)
    folds = share.max(axis=0) > _FOLDED
    (curved,), (folded,) = (((bent | folds) & worthy).nonzero(), (folds & worthy).nonzero())
    if len(curved):
        side = _SIDE * _steepest(line, share.argmax(axis=0), folded)
        narrow = _SIDE_WIDTH * identity(rank) + np.zeros(2 * len(folded))
        parents = np.concatenate([curved, folded, folded])
        start = GaussianBelief(
            np.hstack([first.mean[:, curved], side, -side]),
            np.concatenate([fits[0].root[:, :, curved], narrow], axis=2),
        )
        found = iterated(transform, move.select(parents), y[:, parents], start)
        fits += [
            Fit._make(np.zeros_like(part) for part in fits[0]) for _ in range(2 * bool(len(folded)))
        ]
        edges = np.cumsum([0, len(curved), len(folded), len(folded)])
        for fit, low, high in zip(fits, edges, edges[1:], strict=False):
            for whole, part in zip(fit, found, strict=True):
                whole[..., parents[low:high]] = part[..., low:high]
    for number, fit in enumerate(fits):
        usable = np.isfinite(fit.log_evidence + np.log(diagonal(fit.root)).sum(axis=0))
        for other in fits[:number]:
            apart = squared_distance(other.gaussian, fit.mean)
            apart += squared_distance(fit.gaussian, other.mean)
            usable &= (apart > 1) | np.isinf(other.log_evidence)
        fit.log_evidence[~usable] = -np.inf
    return fits[:1] + [fit for fit in fits[1:] if np.isfinite(fit.log_evidence).any()], curved


def with_jumps(
    fits: list[Fit], transform: Transform, move: NoiseMap, y: Array, own: int
) -> list[Fit]:
    """For heavy-tailed process noise, add fits in which that noise is free to explain anything.

    Each fit's evidence is corrected from the Gaussian that it assumed to the noise's own density.
    """
    stretch = np.where(np.arange(move.rank) < own, 1, _JUMP)[:, None]
    jumps, _ = converged_fits(transform, replace(move, root=move.root * stretch), y, np.isfinite)
    corrected = []
    for fit, scale in [*((fit, stretch**0) for fit in fits), *((fit, stretch) for fit in jumps)]:
        assumed = -(np.log(scale) + (fit.mean**2 + LOG_2PI) / 2).sum(axis=0)
        evidence = fit.log_evidence + move.noise.standard_logpdf(scale * fit.mean) - assumed
        evidence[np.isnan(evidence)] = -np.inf
        blurred = fit.blurred & (scale is not stretch)
        corrected.append(Fit(scale * fit.mean, scale[:, None] * fit.root, evidence, blurred))
    return corrected


def sharpened(
    transform: Transform, move: NoiseMap, y: Array, fit: Fit, parent: Indices, z: Array, back: bool
) -> tuple[Array, Array]:
    """Move draws from blurred fits onto the curved ridge where the reading allows them.

    A fit is narrow along the few axes U that the reading sees, and has the prior's width along the
    rest, across which the ridge bends. So keep z along the rest, and fit w = Uᵀz afresh for each
    draw. Returns the new z, and the log of the factor by which its density has risen.
    Going `back`, it returns instead the draw that would have been moved to z.
    """
    distinct, which = np.unique(parent, return_inverse=True)
    axes, widths, _ = np.linalg.svd(fit.root[:, :, distinct].transpose(2, 0, 1))
    U, widths = axes.transpose(1, 2, 0)[:, -len(y) :, which], widths.T[-len(y) :, which]
    w, mean = (matvec(U.swapaxes(0, 1), each) for each in (z, fit.mean[:, parent]))
    rest, own = z - matvec(U, w), move.select(parent)
    along = replace(own, centre=own.centre + matvec(own.root, rest), root=matmul(own.root, U))
    new = iterated(transform, along, y, GaussianBelief(mean, identity(len(w)) * widths))
    if back:
        w = mean + widths * solve_lower(new.root, w - new.mean)
    else:
        w = new.mean + matvec(new.root, (w - mean) / widths)
    moved = rest + matvec(U, w)
    log_gain = np.log(widths / diagonal(new.root)).sum(axis=0)
    worked = np.isfinite(log_gain + new.log_evidence)
    return np.where(worked, moved, z), np.where(worked, log_gain, 0)


def _turns_back(move: NoiseMap, line: Moments, y: Array) -> Mask:
    """For each sensor, whether it comes back towards y at a side start, beyond the sigma points."""
    turns, everyone = np.zeros(y.shape, bool), np.arange(y.shape[1])
    sharpness = variances(line.slope) / variances(line.noise)
    sharpness = np.where(np.isnan(y + sharpness), -1, sharpness).max(axis=1)
    # With more sensors than axes, the sharpest are enough to fix every axis.
    for sensor in sharpness.argsort()[-move.rank :]:
        side = _SIDE * _steepest(line, np.full(len(everyone), sensor), everyone)
        for z in (side, -side):
            actual, expected = (each[sensor] for each in misses(move, line, y, z))
            turns[sensor] |= (abs(expected) > _CLEAR_MISS) & (actual / expected < 0.5)
    return turns


def _steepest(line: Moments, sensor: Indices, parents: Indices) -> Array:
    """The unit vector in z along which each parent's sensor changes, or else bends, most."""
    slope = line.slope + 1e-3 * line.bend[:, : line.slope.shape[1]]
    slope = columns(slope, parents)[sensor[parents], :, np.arange(len(parents)) % slope.shape[2]].T
    # Where the sensor is flat or undefined, any direction will do.
    slope = np.where(sum_squares(slope) > 0, slope, 1)
    return slope / np.sqrt(sum_squares(slope))

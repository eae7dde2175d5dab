"""Steps 2 and 3 of the default UPF: steer every kernel, then choose among them and draw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array, Indices, Mask
from upf._support.fast import diagonal, matvec, pieces_of_work, sum_squares
from upf.filters.kernels.converged import Fit, converged_fits, sharpened, with_jumps
from upf.filters.kernels.prior import KernelPrior
from upf.maths.cloud import unrolled
from upf.maths.gaussian_update import LOG_2PI, squared_distance
from upf.maths.particles import Draw
from upf.maths.stratified import even_normals, systematic_draws, whitened
from upf.maths.transforms import Transform
from upf.modelling.equations import Additive

# The prior's share when the model is curved, and when a noise is not Gaussian.
_DEFENSIVE_CURVED, _DEFENSIVE_OTHER = 0.1, 0.3
# A kernel whose first pass is this far below the best, in log evidence, is not iterated.
_HOPELESS = 15
# This share of the draws follows the evidence to this power, since an unlikely mode may be right.
_TEMPERED_SHARE, _TEMPERED_POWER = 0.35, 0.3


@dataclass
class KernelProposal:
    """q(i, z) = Σ_j share_ij q_ij(z), over kernels i. Component 0 is the prior, p(z).

    The others are Gaussian fits. Their shares follow the parent's weight times the fit's evidence,
    so parents that cannot explain the reading are dropped before the draw: the auxiliary step.
    """

    prior: KernelPrior
    fits: list[Fit]
    shares: Array
    sharpen: Callable[..., tuple[Array, Array]] | None = None

    @classmethod
    def blind(cls, prior: KernelPrior) -> Self:
        return cls(prior, [], prior.weight[:, None])

    @classmethod
    def steered(cls, prior: KernelPrior, y: Array, transform: Transform) -> Self:
        move, run, runs = prior.move, prior.run, prior.shape[0]
        seen, starts = ~np.isnan(y).all(axis=0), np.searchsorted(run, np.arange(runs))
        if not (move.steerable and seen.any()):
            return cls.blind(prior)

        def below_best(log_evidence: Array) -> Array:
            scores = np.log(prior.weight) + log_evidence
            return scores - np.fmax.reduceat(np.atleast_2d(scores).max(axis=0), starts)[run]

        fits, curved = converged_fits(
            transform, move, y[:, run], lambda first: ~(below_best(first) < -_HOPELESS)
        )
        if move.noise.degrees_of_freedom < np.inf:
            fits = with_jumps(fits, transform, move, y[:, run], prior.own)
        scores = below_best(np.array([fit.log_evidence for fit in fits]))
        likely = np.where(scores > -np.inf, np.exp(np.maximum(scores, -200)), 0)

        sensor = move.model.sensor
        noise, defensive = sensor.noise_at(move.u), np.full(runs, _DEFENSIVE_OTHER)
        if isinstance(sensor, Additive) and noise.gaussian and move.noise.normal:
            defensive = _DEFENSIVE_CURVED * (~prior.linear | np.isin(np.arange(runs), run[curved]))
        defensive[~seen | (np.bincount(run, likely.sum(axis=0), runs) == 0)] = 1
        # Kernels that are to last get equal numbers, since each must measure its own moments.
        shares, lasting = np.zeros(likely.shape), prior.lasting[run]
        flatter = np.where(lasting, likely > 1e-12, likely**_TEMPERED_POWER)
        tempered = np.where(prior.lasting, 0.5, _TEMPERED_SHARE)
        for part, each in (1 - tempered, likely), (tempered, flatter):
            totals = np.maximum(np.bincount(run, each.sum(axis=0), runs), 1)
            shares += each * (part * (1 - defensive) / totals)[run]

        def sharpen(fit: Fit, kernel: Indices, z: Array, back: bool) -> tuple[Array, Array]:
            return sharpened(transform, move, y[:, run[kernel]], fit, kernel, z, back)

        return cls(prior, fits, np.vstack([defensive[run] * prior.weight, shares]).T, sharpen)

    def draw(self, rng: Generator) -> Draw:
        prior, move, (runs, count) = self.prior, self.prior.move, self.prior.shape
        kinds, expected = self.shares.shape[1], count * self.shares.ravel()
        chosen = systematic_draws(expected, prior.run.repeat(kinds), np.full(runs, count), rng)
        sizes = np.bincount(chosen, minlength=len(expected))
        kernel, kind = np.divmod(chosen, kinds)

        # Whitening biases a group by thinning its tails, so small ones are left alone.
        large = sizes >= min(count, 4 * move.rank + 8)
        standard = whitened(even_normals(move.rank, runs, count, rng), sizes, large)
        if not move.noise.normal:
            standard = np.where(kind == 0, move.noise.draw_standard(len(kind), rng), standard)
        # A component that is certain to be drawn gets its exact share, however its count rounds.
        rounding = np.where(expected >= 1, expected / np.maximum(sizes, 1), 1)[chosen]
        states, log_ratio = move.model.dimension, np.log(prior.weight[kernel] * rounding)
        parents, noise = np.split(np.empty((len(move.centre), len(kind))), [states])
        for part in pieces_of_work(len(kind), move.rank * (move.rank + states) + 1):
            z, log_q_over_p = self._noise(kernel[part], kind[part], standard[:, part])
            parents[:, part], noise[:, part] = move.select(kernel[part]).arguments(z)
            log_ratio[part] -= log_q_over_p
        if move.model.has_motion:
            points = move.model.motion.apply(parents, move.u, noise)
        else:
            points = move.model.transition.sample(parents, move.u, rng)
        shape, component = (states, runs, count), prior.component[kernel].reshape(runs, count)
        points = unrolled(points.reshape(shape), np.ones(shape[1:]), move.model.transition.angles)
        pairs = np.vstack([points, parents.reshape(shape)])
        alone = (sizes[chosen[::count]] == count) & move.noise.normal
        gaussian = _affine(pairs, standard.reshape(move.rank, runs, count), alone)
        return Draw(
            points, parents.reshape(shape), log_ratio.reshape(runs, count), gaussian, component
        )

    def _noise(self, kernel: Indices, kind: Indices, standard: Array) -> tuple[Array, Array]:
        """z from each particle's component, and log q(i, z) / p(z)."""
        z, log_own, shares = standard.copy(), np.zeros(len(kind)), self.shares.T
        for number, fit in enumerate(self.fits, start=1):
            (its,) = (kind == number).nonzero()
            mean, root = fit.gaussian.select(kernel[its])
            z[:, its] = mean + matvec(root, standard[:, its])
            log_own[its] = -0.5 * sum_squares(standard[:, its])
            if self.sharpen and len(its := its[fit.blurred[kernel[its]]]):
                z[:, its], log_gain = self.sharpen(fit, kernel[its], z[:, its], False)
                log_own[its] += log_gain

        # Every draw needs every component's density, so that the prior's share bounds the weights.
        log_prior = self.prior.move.noise.standard_logpdf(z)
        logs = [np.log(shares[0, kernel])]
        for number, fit in enumerate(self.fits, start=1):
            constant = np.log(shares[number]) - (np.log(diagonal(fit.root)) + LOG_2PI / 2).sum(0)
            used, blurred, log_q = shares[number, kernel] > 0, z.copy(), np.zeros(len(kind))
            (others,) = (fit.blurred[kernel] & used & (kind != number)).nonzero()
            if self.sharpen and len(others):
                undone = self.sharpen(fit, kernel[others], z[:, others], True)
                blurred[:, others], log_q[others] = undone
            log_q -= 0.5 * squared_distance(fit.gaussian.select(kernel), blurred)
            log_q = np.where(kind == number, log_own, log_q)
            logs.append(np.where(used, constant[kernel] + log_q - log_prior, -np.inf))
        largest = np.max(logs, axis=0)
        log_sum = largest + np.log(np.exp(np.maximum(logs - largest, -60)).sum(axis=0))
        # What the prior rules out weighs nothing, and the model need not be defined there.
        possible = log_prior > -np.inf
        return np.where(possible, z, 0), np.where(possible, log_sum, np.inf)


def _affine(values: Array, standard: Array, candidates: Mask) -> Mask:
    """The runs, among the candidates, whose values are a straight function of whitened draws."""
    if not candidates.any():
        return candidates
    x, z = values.swapaxes(0, 1), standard.swapaxes(0, 1)
    gaps = x - x.mean(axis=2, keepdims=True)
    left = gaps - (gaps @ z.mT / z.shape[2]) @ z
    small = np.vecdot(left, left) <= 1e-12 * np.vecdot(gaps, gaps) + 1e-28 * np.vecdot(x, x)
    return candidates & small.all(axis=1)

"""Step 2 of the adaptive filter: the cheapest proposal that suits this reading."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from upf._support.arrays import Array
from upf._support.fast import diagonal, matvec, sum_squares, variances
from upf.errors import UnresolvedError
from upf.filters.adaptive.prior import EvenPrior, wide_draws
from upf.filters.linearisation import kalman_pass, misses
from upf.filters.particle_step import Proposal
from upf.maths.gaussian_update import GaussianBelief, squared_distance
from upf.maths.particles import Draw
from upf.maths.resampling import relative_weights, tempered_draws
from upf.maths.stratified import even_normals, widening
from upf.maths.transforms import Transform, Unscented

# The prior is proposal enough if it leaves this share of the particles effective.
_ENOUGH = 0.2
# A Kalman pass costs about as much as this many draws from the prior.
_WORTH_STEERING = 5
# Past this many children, or first parents that no proposal can help, kernels are quicker.
_MOST_CHILDREN, _MOST_UNAIDED = 64, 2048
_PROBES, _DEFENSIVE = 128, 0.02
# Missing a share p of the posterior moves its mean by up to √p standard deviations.
_MOST_OVERLOOKED = 0.003
# A fit's widened draws reach this many of its line's standard deviations.
_REACH = 4


def chosen_for(transform: Transform | None, prior: EvenPrior, y: Array) -> Proposal:
    """The prior; or several children of each parent; or, given a `transform`, a Kalman fit."""
    crowded = transform and prior.move.u.k == 1 and prior.shape[1] > _MOST_UNAIDED
    if crowded and _nearly_constant(prior):
        raise UnresolvedError("Points cannot keep a state that hardly moves.", [0])
    log_likelihood = np.fmax(prior.log_likelihood(y, prior.points), -np.inf)
    log_w = prior.weighted.log_relative + log_likelihood
    w = relative_weights(log_w - log_w.max(axis=1, keepdims=True))
    share = (w.sum(axis=1) ** 2 / np.vecdot(w, w)).mean() / w.shape[1]
    # Sigma points ignore the bounds of other noise, which a bootstrap filter must keep to.
    if share > _ENOUGH or not (prior.move.steerable and (transform or prior.move.noise.normal)):
        return prior

    children, slack = _plan(transform, prior, y[:, :1], log_likelihood)
    if transform and children > _MOST_CHILDREN:
        raise UnresolvedError("The sensor is too sharp for one Kalman pass.", [0])
    if transform and slack:
        fit, log_evidence, _ = kalman_pass(transform, prior.move, y[:, :1], slack=slack)
        return Auxiliary(prior, children, fit, log_evidence)
    if crowded and children == 1:
        raise UnresolvedError("The start is too vague for a state with so little noise.", [0])
    return Auxiliary(prior, min(children, _MOST_CHILDREN)) if children > 1 else prior


def _plan(
    transform: Transform | None, prior: EvenPrior, y: Array, log_likelihood: Array
) -> tuple[int, float | None]:
    """Children for each parent, and the fits' slack if they are to steer, from the best draws.

    A fit is `gain` times narrower than the prior, and the reading `blur` times narrower still.
    """
    best = log_likelihood.ravel().argpartition(-_PROBES)[-_PROBES:]
    few = prior.move.select(best)
    fit, _, line = kalman_pass(transform or Unscented(), few, y)
    blurs = np.sqrt(1 + variances(line.bend) / variances(line.noise))[~np.isnan(y[:, 0])]
    gain, blur = (_median(each.prod(axis=0)) for each in (1 / diagonal(fit.root), blurs))
    if transform and prior.move.noise.normal and gain > _WORTH_STEERING:
        slack = _slack(prior.weighted.relative.take(best), *misses(few, line, y, prior.z[:, best]))
        loss = np.power(slack, len(blurs))
        if gain / loss > _WORTH_STEERING * (blur * loss) ** 0.5:
            return math.ceil(blur * loss / 2), slack
    return math.ceil(blur * gain / 2), None


def _slack(weights: Array, actual: Array, expected: Array) -> float:
    """How much wider the fits must be to reach the draws that come nearer y than their lines say.

    Such a draw has found a second mode, or a bend that the sigma points did not see.
    """
    gaps = np.fmax(np.sqrt(sum_squares(expected)) - 2 * np.sqrt(sum_squares(actual)), _REACH)
    order = gaps.argsort()[::-1]
    beyond = weights[order].cumsum()
    return float(gaps[order[beyond.searchsorted(_MOST_OVERLOOKED * beyond[-1])]] / _REACH)


def _nearly_constant(prior: EvenPrior) -> bool:
    x, parents = prior.points[:, 0], prior.source.points[:, 0]
    return bool(((x - parents).std(axis=1) < 0.01 * parents.std(axis=1)).any())


def _median(values: Array) -> float:
    """1 where there is nothing to go by."""
    finite = np.sort(values[np.isfinite(values)])
    return float(finite[len(finite) // 2]) if len(finite) else 1.0


@dataclass
class Auxiliary:
    """q(i, z) = q(i) [(1 - ε) N(z; m_i, P_i) + ε p(z)],  where q(i) follows weight × evidence.

    With no `fit`, each parent simply has that many `children` from its prior.
    """

    prior: EvenPrior
    children: int
    fit: GaussianBelief | None = None
    log_evidence: Array | float = 0.0

    def draw(self, rng: Generator) -> Draw:
        prior, (runs, count) = self.prior, self.prior.shape
        move, size, (x, w, ancestors) = prior.move, count * self.children, prior.source
        if self.fit is None:
            chosen = np.arange(runs * count).repeat(self.children).reshape(runs, size)
            z, ratio = wide_draws(move.noise, chosen.shape, rng)
        else:
            scores = np.fmax(np.log(w) + np.reshape(self.log_evidence, w.shape), -1e300)
            likely = relative_weights(scores - scores.max(axis=1, keepdims=True))
            likely = likely * (count / likely.sum(axis=1, keepdims=True)) + _DEFENSIVE * w
            chosen, q = tempered_draws(likely, size, rng)
            # Neighbours get opposite draws, whose errors cancel.
            e = even_normals(move.rank, runs, size // 2, rng)
            e = np.stack([e, -e], axis=2).reshape(len(e), -1)
            z, q_over_p = _steered(self.fit.select(chosen.ravel()), e, rng)
            ratio = 1 / (q * q_over_p.reshape(q.shape))
        parents = x.reshape(len(x), -1).take(chosen, axis=1)
        points = move.select(chosen.ravel())(z).reshape(parents.shape)
        log_ratio = np.log(w.take(chosen) * ratio / self.children)
        return Draw(points, parents, log_ratio, None, ancestors.take(chosen))


def _steered(fit: GaussianBelief, e: Array, rng: Generator) -> tuple[Array, Array]:
    """z from each fit, widened, or for an evenly spread few from the prior; and q(z) / p(z)."""
    fit = GaussianBelief(fit.mean, widening(len(e)) * fit.root)
    log_volume = np.log(diagonal(fit.root).prod(axis=0))
    z, every = fit.mean + matvec(fit.root, e), round(1 / _DEFENSIVE)
    blind = slice(rng.integers(every), None, every)
    z[:, blind] = e[:, blind]
    log_q = (sum_squares(z) - squared_distance(fit, z)) / 2 - log_volume
    ratio = _DEFENSIVE + (1 - _DEFENSIVE) * np.exp(log_q.clip(-600, 600))
    # Where a fit failed, the prior stands in.
    failed = np.isnan(log_q)
    return np.where(failed, e, z), np.where(failed, 1, ratio)

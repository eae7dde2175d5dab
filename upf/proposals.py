"""Where a particle filter puts its new particles, and the weight that makes up for the choice."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.random import Generator

from upf.advance import Advance, PriorDraw
from upf.calling import as_rows, guarded
from upf.distributions import Gaussian
from upf.errors import ModelError, SettingError
from upf.gaussian import Normal, squared_distance
from upf.linalg import Array, columns, diagonal, every, matvec, pieces, some
from upf.non_gaussian import StudentT
from upf.settings import fraction, whole_number
from upf.steering import fit_mixture
from upf.transforms import Linearised, Transform, Unscented

# Gives new points (d, runs, N) and the logs of the factors (runs, N) that multiply their weights.
Proposal = Callable[[PriorDraw, Array, Generator], tuple[Array, Array]]

DEFENSIVE = 0.25
# Particles are steered in chunks of about this many floats, which stay in the cache.
_CHUNK_FLOATS = 200_000
_GROUP = np.arange(16) * 7 % 16 / 16


def prior_proposal(prior: PriorDraw, y: Array, rng: Generator) -> tuple[Array, Array]:
    """The bootstrap filter: keep the draw from the prior, and weight it by the likelihood."""
    return prior.points, prior.log_likelihood(y)


@dataclass(frozen=True)
class KalmanProposal:
    """Condition each particle's noise on the observation with a Kalman update, and draw from that.

    Args:
        transform: `Unscented()` or `Linearised()`.
        passes: Kalman updates per step. Each after the first linearises about the last result.
        defensive: The share of particles drawn from the prior, which bounds the weights.
        components: How many starts the later passes have. Each can find a different mode.
        tails: Degrees of freedom of a Student-t to draw from, in place of the Gaussian. It keeps
            the Gaussian's covariance; with 2 or fewer it takes that as its scale.
    """

    transform: Transform
    passes: int = 1
    defensive: float = DEFENSIVE
    components: int = 1
    tails: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.transform, Transform):
            raise SettingError("transform must be Unscented() or Linearised().")
        for name in ("passes", "components"):
            object.__setattr__(self, name, whole_number(name, getattr(self, name)))
        fraction("defensive", self.defensive)
        _standard(1, self.tails)

    def __call__(self, prior: PriorDraw, y: Array, rng: Generator) -> tuple[Array, Array]:
        (rank, count), (runs, particles) = prior.z.shape, prior.shape
        states = prior.advance.model.dimension
        if rank == 0 or self.defensive == 1:
            return prior_proposal(prior, y, rng)
        each_y = y.repeat(particles, axis=1) if runs > 1 else y
        points: Array = np.empty((states, count))
        log_ratio = np.empty(count)
        chunk = max(256, _CHUNK_FLOATS // ((2 * rank + 1) * (states + len(y) + rank)))
        chunk = math.ceil(count / math.ceil(count / chunk))
        for part in pieces(count, chunk):
            advance = prior.advance.select(part)
            z, log_ratio[part] = self._draw(advance, prior.z[:, part], columns(each_y, part), rng)
            points[:, part] = advance(z)
        points = points.reshape(states, runs, particles)
        return points, prior.log_likelihood(y, points) + log_ratio.reshape(runs, particles)

    def _draw(
        self, advance: Advance, prior_z: Array, y: Array, rng: Generator
    ) -> tuple[Array, Array]:
        """Draw z from the mixture q, and return it with log p(z) / q(z)."""
        rank, count = prior_z.shape
        fits, log_evidence = fit_mixture(self.transform, advance, y, self.passes, self.components)
        log_volumes = [np.log(diagonal(fit.root)).sum(axis=0) for fit in fits]
        shares = self._shares(log_evidence, log_volumes)
        shape = _standard(rank, self.tails)
        # The prior's own draw serves again if it is a standard normal: no particle needs both.
        reusable = isinstance(shape, Gaussian) and isinstance(advance.noise, Gaussian)
        standard = prior_z if reusable else shape.draw_standard(count, rng)

        z: Array
        log_ratio: Array
        if len(fits) == 1 and every(shares == 1):
            z = fits[0].mean + matvec(fits[0].root, standard)
            log_prior = advance.noise.standard_logpdf(z)
            log_ratio = log_prior - (shape.standard_logpdf(standard) - log_volumes[0])
        else:
            z = _from_mixture(fits, shares, standard, prior_z, rng)
            log_prior = advance.noise.standard_logpdf(z)
            q_over_p = (1 - shares.sum(axis=0)).clip(0, 1)
            for fit, share, log_volume in zip(fits, shares, log_volumes, strict=True):
                log_q = shape.log_kernel(squared_distance(fit, z), rank) - log_volume
                if some(share == 0):
                    log_q = np.where(share > 0, log_q, 0)
                q_over_p = q_over_p + share * np.exp((log_q - log_prior).clip(-600, 600))
            log_ratio = -np.log(q_over_p)
        if some(impossible := log_prior == -np.inf):
            # These weigh nothing, and the model need not be defined where they fell.
            z, log_ratio[impossible] = np.where(impossible, prior_z, z), -np.inf
        return z, log_ratio

    def _shares(self, log_evidence: Array, log_volumes: list[Array]) -> Array:
        """Each component's share of q. The prior takes the rest, and all where no fit worked."""
        usable = np.isfinite(log_evidence + np.array(log_volumes))
        if len(usable) == 1:
            return (1 - self.defensive) * (usable[:, :1] if every(usable) else usable)
        scores = np.where(usable, log_evidence, -1e300)
        shares = usable * np.exp((scores - scores.max(axis=0)).clip(-50, 0))
        return shares * ((1 - self.defensive) / np.maximum(shares.sum(axis=0), 1))


def _from_mixture(
    fits: list[Normal], shares: Array, standard: Array, prior_z: Array, rng: Generator
) -> Array:
    # Each ticket is uniform, and a group's tickets split it evenly between the components. Groups
    # must stay small and independent, or a particle's component is tied to its parent's.
    z, count = prior_z, prior_z.shape[1]
    ticket = (rng.random((math.ceil(count / len(_GROUP)), 1)) + _GROUP).ravel()[:count]
    ticket -= np.floor(ticket)
    for fit, bound in reversed(list(zip(fits, accumulate(shares), strict=True))):
        z = np.where(ticket < bound, fit.mean + matvec(fit.root, standard), z)
    return z


@cache
def _standard(rank: int, tails: float | None) -> Gaussian | StudentT:
    return Gaussian(std=np.ones(rank)) if tails is None else StudentT(tails, scale=np.ones(rank))


@dataclass(frozen=True)
class CustomProposal:
    """A proposal of your own, which draws the new state itself.

    Args:
        fn: `fn(x, y, u, rng)` gets the previous states `(d, M)` and the observation `(m, M)`, and
            returns the new states with the log density of each draw. The transition needs a
            density. Where the whole observation is missing, the prior is used instead.
    """

    fn: Callable[..., Any]

    def __call__(self, prior: PriorDraw, y: Array, rng: Generator) -> tuple[Array, Array]:
        model, u = prior.advance.model, prior.advance.u
        states, (runs, particles) = model.dimension, prior.shape
        seen = ~np.isnan(y).all(axis=0)
        count = int(seen.sum()) * particles
        if prior.parents is None:
            parents = model.initial.sample(count, rng)
        else:
            parents = prior.parents[:, seen].reshape(states, count)
        each_y = y[:, seen].repeat(particles, axis=1)
        answer = guarded("proposal", self.fn, parents.copy(), each_y, u, rng)
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise ModelError("The proposal must return two things: new states and log densities.")
        drawn = as_rows("proposal", answer[0], count, states)
        log_q = as_rows("proposal's log density", answer[1], count, 1)[0]
        if not (np.isfinite(drawn).all() and np.isfinite(log_q).all()):
            raise ModelError("The proposal returned NaN or infinity. A missing sensor reads NaN.")
        log_p = model.transition.log_density(drawn[:, :, None], parents[:, :, None], u)[:, 0]
        points, log_ratio = prior.points.copy(), np.zeros((runs, particles))
        points[:, seen] = drawn.reshape(states, -1, particles)
        log_ratio[seen] = (log_p - log_q).reshape(-1, particles)
        points = np.where(log_ratio == -np.inf, prior.points, points)
        return points, prior.log_likelihood(y, points) + log_ratio


def proposal_from(choice: Any) -> Proposal:
    if isinstance(choice, KalmanProposal | CustomProposal):
        return choice
    if callable(choice):
        return CustomProposal(choice)
    named: dict[str, Proposal] = {
        "prior": prior_proposal,
        "ekf": KalmanProposal(Linearised()),
        "ukf": KalmanProposal(Unscented()),
    }
    if str(choice).lower() not in named:
        raise SettingError(
            f"proposal must be 'prior', 'ekf', 'ukf', a KalmanProposal or a function; "
            f"got {choice!r}."
        )
    return named[str(choice).lower()]

"""The Gaussian filters: one recursion, with a choice of how to take moments."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from upf._support.arguments import whole_number
from upf._support.arrays import Array
from upf._support.fast import (
    diagonal,
    every,
    matmul,
    matvec,
    some,
    surely_finite,
    triangular_root,
    variances,
)
from upf.errors import LostTrackError, ModelError
from upf.filters.base import Filter
from upf.inputs import Step
from upf.maths.angles import difference, wrapped
from upf.maths.gaussian_update import (
    GaussianBelief,
    missing_in,
    smoother_gain,
    update,
    update_about,
)
from upf.maths.transforms import Linearised, Moments, Transform, Unscented, checked_transform
from upf.modelling.distributions import Distribution
from upf.modelling.equations import Additive, Equation, Linear
from upf.modelling.model import Model, require_finite
from upf.running.long_series import Sweep
from upf.running.series import Series

Prediction = tuple[GaussianBelief, Moments]


class GaussianFilter(Filter):
    """The Kalman recursion, with any way of pushing a Gaussian through a function.

    Of any noise it uses the true mean and covariance.

    Args:
        model: The model.
        transform: `Unscented()`, `Linearised()`, or a function `(fn, mean, root, angles)` that
            returns :class:`~upf.Moments`.
        passes: Kalman updates per step. Each after the first fits the observation's line afresh,
            about the latest posterior, and updates the prediction with that.
    """

    name = "Gaussian"

    def __init__(self, model: Model, transform: Transform, passes: int = 1) -> None:
        super().__init__(model)
        self.transform, self.passes = checked_transform(transform), whole_number("passes", passes)
        self.summarises_in_bulk = self._unmodified

    def start(self, runs: int, u: Step) -> GaussianBelief:
        model = self.model
        for noise in (model.initial, model.motion.noise_at(u), model.sensor.noise_at(u)):
            self._require_describable(noise)
        root = triangular_root((model.initial.root[:, :, None],))
        return GaussianBelief(model.initial.mean[:, None].repeat(runs, axis=1), root)

    def predict(
        self, belief: GaussianBelief | None, runs: int, u: Step, rng: Generator
    ) -> Prediction:
        # m⁻ = E f(x),    P⁻ = Cov f(x) + Q;    then the moments of h under N(m⁻, P⁻).
        moved = self._moments(self.model.motion, u, *(belief or self.start(runs, u)))
        prior = GaussianBelief(moved.mean, triangular_root((moved.slope, moved.bend, moved.noise)))
        return prior, self._moments(self.model.sensor, u, *prior)

    def forecast(self, prediction: Prediction, u: Step, rng: Generator) -> tuple[Array, Array]:
        _, seen = prediction
        return wrapped(seen.mean, self.model.observation.angles), seen.cov

    def predicted(self, prediction: Prediction, rng: Generator) -> GaussianBelief:
        return prediction[0]

    def forecasts_are_gaussian(self, u: Step) -> bool:
        return isinstance(sensor := self.model.sensor, Additive) and sensor.noise_at(u).normal

    def summaries(self, prediction: Any, belief: Any, u: Step, rng: Generator) -> dict[str, Array]:
        summaries, (prior, seen) = super().summaries(prediction, belief, u, rng), prediction
        if not every(seen.slope[:, :1]) and not isinstance(self.model.sensor, Linear):
            # With no slope the gain is zero, whatever the reading may say of the state.
            ignored = ~seen.slope.any(axis=1) & prior.root.any(axis=(0, 1))
            if some(ignored):
                summaries["ignored"] = ignored + np.zeros(seen.mean.shape)
        return summaries

    def update(
        self, prediction: Prediction, y: Array, u: Step, rng: Generator
    ) -> tuple[GaussianBelief, Array]:
        prior, seen = prediction
        sensor = self.model.sensor
        sensor.check_reading(y, prior.mean, u)
        innovation = difference(y, seen.mean, sensor.angles)
        posterior, log_evidence = update(prior, seen, innovation, missing_in(y))
        for _ in range(self.passes - 1):
            if every(np.isfinite(log_evidence)):
                line = partial(self._moments, sensor, u)
                posterior, log_evidence, seen = update_about(
                    prior, posterior, line, y, sensor.angles
                )
        if not (surely_finite(log_evidence) or every(np.isfinite(log_evidence))):
            require_finite(prior.mean + prior.root.sum(axis=1), self.model.transition)
            require_finite(seen.mean + seen.slope.sum(axis=1), self.model.observation)
            raise LostTrackError(
                "The model gives this observation probability zero. If its noise is zero, the "
                "reading contradicts what is already known exactly: allow some noise.",
                np.flatnonzero(~np.isfinite(log_evidence)),
            )
        if not every(diagonal(posterior.root)):
            _require_resolvable(seen)
        return posterior, log_evidence

    def backward(
        self, belief: GaussianBelief, later: GaussianBelief, u: Step, rng: Generator
    ) -> GaussianBelief:
        """The Rauch-Tung-Striebel step: condition on the next state, then average over it."""
        # G = C (P⁻)⁻¹,    mˢ = m + G (m_later - m⁻),    Pˢ = P - G P⁻ Gᵀ + G P_later Gᵀ
        transition = self.model.motion
        moved = transition.moments(self.transform, *belief, u)
        G, left_over = smoother_gain(belief.root, moved)
        mean = belief.mean + matvec(G, difference(later.mean, moved.mean, transition.angles))
        return GaussianBelief(mean, triangular_root((left_over, matmul(G, later.root))))

    def _moments(self, equation: Equation, u: Step, mean: Array, root: Array) -> Moments:
        self._require_describable(noise := equation.noise_at(u))
        moments = equation.moments(self.transform, mean, root, u)
        if not surely_finite(moments.mean):
            finite = np.isfinite(moments.mean)
            at_mean: Any = np.isfinite(equation.apply(mean, u, noise.mean[:, None]))
            if some(strayed := at_mean.all(axis=0) & ~finite.all(axis=0)):
                raise ModelError(
                    f"The {equation.role} is defined at the mean, but not at all of {self.name}'s "
                    "sigma points, which ignore any bounds on the state or the noise. Draw them in "
                    "with a smaller alpha, as in UKF(model, alpha=0.1), or use PF or UPF.",
                    np.flatnonzero(strayed),
                )
        return moments

    def _require_describable(self, noise: Distribution) -> None:
        if noise.discrete or noise.degrees_of_freedom <= 2:
            kind = "a discrete part" if noise.discrete else "infinite variance (df ≤ 2)"
            raise ModelError(f"{self.name} cannot describe noise with {kind}. Use PF or UPF.")


def _require_resolvable(seen: Moments) -> None:
    """A variance of zero is right after an exact sensor, and rounding after any other."""
    signal, noise = (variances(part) for part in (seen.slope, seen.noise))
    if ((noise > 0) & (noise < 1e-26 * signal)).any():
        raise ModelError(
            "The prior is too vague for double precision: its variance is over 1e26 times the "
            "sensor's. A ratio of 1e12 is vague enough for any purpose."
        )


class KF(GaussianFilter):
    """The Kalman filter, exact for a model whose two equations are `Linear` with Gaussian noise."""

    name = "KF"

    def __init__(self, model: Model) -> None:
        super().__init__(model, Linearised())
        for equation in (model.motion, model.observation):
            if not isinstance(equation, Linear):
                raise ModelError(
                    f"KF needs a Linear {equation.role}, and this one is "
                    f"{type(equation).__name__}. Use EKF or UKF, which are exact if it is linear."
                )

    def swept(self, series: Series, summarise: bool) -> Sweep | None:
        return Sweep.of(self.model, series, summarise) if self._unmodified else None


class EKF(GaussianFilter):
    """The extended Kalman filter, which replaces each function by its tangent at the mean.

    Args:
        model: The model.
        passes: Kalman updates per step. With more than one it is the iterated EKF, which takes the
            observation's tangent afresh at each new estimate, and so seeks the posterior's peak.
    """

    name = "EKF"

    def __init__(self, model: Model, passes: int = 1) -> None:
        super().__init__(model, Linearised(), passes)


class UKF(GaussianFilter):
    """The unscented Kalman filter.

    Sigma points are drawn afresh for each equation, and take in its noise if it is non-additive.

    Args:
        model: The model.
        alpha: In n dimensions, the points lie `alpha * sqrt(n + kappa)` standard deviations out.
        beta: Extra weight on the centre point in the covariance; 2 suits a Gaussian.
        kappa: Moves the points further out. `alpha**2 * kappa + n * beta` must not be negative.
        passes: Kalman updates per step. With more than one it is the iterated UKF, which fits the
            observation's line afresh through sigma points of each new posterior.
    """

    name = "UKF"

    def __init__(
        self, model: Model, alpha: float = 1, beta: float = 2, kappa: float = 0, passes: int = 1
    ) -> None:
        super().__init__(model, Unscented(alpha, beta, kappa), passes)

"""The Gaussian filters: one recursion, with a choice of how to take moments."""

import numpy as np
from numpy.random import Generator

from upf.angles import difference, wrapped
from upf.equations import Linear
from upf.errors import LostTrackError, ModelError
from upf.gaussian import Normal, missing_in, update
from upf.inputs import Step
from upf.linalg import Array, diagonal, every, some, sum_squares, triangular_root
from upf.loop import Filter
from upf.model import Model, require_finite
from upf.transforms import Linearised, Moments, Transform, Unscented

Prediction = tuple[Normal, Moments]


class GaussianFilter(Filter):
    """Keeps a mean and a covariance. Of any noise it uses the true mean and covariance."""

    def __init__(self, model: Model, transform: Transform) -> None:
        super().__init__(model)
        self.transform = transform

    def start(self, runs: int, u: Step) -> Normal:
        model = self.model
        for noise in (model.initial, model.transition.noise_at(u), model.observation.noise_at(u)):
            if noise.discrete or noise.degrees_of_freedom <= 2:
                kind = "a discrete part" if noise.discrete else "infinite variance (df ≤ 2)"
                raise ModelError(f"{self.name} cannot describe noise with {kind}. Use PF or UPF.")
        root = triangular_root((model.initial.root[:, :, None],))
        return Normal(model.initial.mean[:, None].repeat(runs, axis=1), root)

    def predict(self, belief: Normal | None, runs: int, u: Step, rng: Generator) -> Prediction:
        moved = self.model.transition.moments(self.transform, *(belief or self.start(runs, u)), u)
        prior = Normal(moved.mean, triangular_root((moved.slope, moved.bend, moved.noise)))
        return prior, self.model.observation.moments(self.transform, *prior, u)

    def forecast(self, prediction: Prediction, u: Step, rng: Generator) -> tuple[Array, Array]:
        _, seen = prediction
        return wrapped(seen.mean, self.model.observation.angles), seen.cov

    def update(
        self, prediction: Prediction, y: Array, u: Step, rng: Generator
    ) -> tuple[Normal, Array]:
        prior, seen = prediction
        innovation = difference(y, seen.mean, self.model.observation.angles)
        posterior, log_evidence = update(prior, seen, innovation, missing_in(y))
        if not every(np.isfinite(log_evidence)):
            require_finite(prior.mean + prior.root.sum(axis=1), self.model.transition)
            require_finite(seen.mean + seen.slope.sum(axis=1), self.model.observation)
            raise LostTrackError(
                "The model gives this observation probability zero. If its noise is zero, the "
                "reading contradicts what is already known exactly: allow some noise.",
                np.flatnonzero(~np.isfinite(log_evidence)),
            )
        if some(diagonal(posterior.root) == 0):
            _require_resolvable(seen)
        return posterior, log_evidence

    def footprint(self, sensors: int) -> tuple[float, float]:
        states = self.model.dimension
        return 16 * (states + sensors) ** 2, states * (states + 1)


def _require_resolvable(seen: Moments) -> None:
    """A variance of zero is right after an exact sensor, and rounding after any other."""
    signal, noise = (sum_squares(part.swapaxes(0, 1)) for part in (seen.slope, seen.noise))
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
        for equation in (model.transition, model.observation):
            if not isinstance(equation, Linear):
                raise ModelError(
                    f"KF needs a Linear {equation.role}, and this one is "
                    f"{type(equation).__name__}. Use EKF or UKF, which are exact if it is linear."
                )


class EKF(GaussianFilter):
    """The extended Kalman filter, which replaces each function by its tangent at the mean."""

    name = "EKF"

    def __init__(self, model: Model) -> None:
        super().__init__(model, Linearised())


class UKF(GaussianFilter):
    """The unscented Kalman filter. `alpha`, `beta` and `kappa` are those of `Unscented`.

    Sigma points are drawn afresh for each equation, and take in its noise if it is non-additive.
    """

    name = "UKF"

    def __init__(self, model: Model, alpha: float = 1, beta: float = 2, kappa: float = 0) -> None:
        super().__init__(model, Unscented(alpha, beta, kappa))

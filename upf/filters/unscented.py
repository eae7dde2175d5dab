"""The unscented particle filter."""

import copy

from upf.filters.adaptive.step import Adaptive
from upf.filters.kalman_proposal import DEFENSIVE, KalmanProposal
from upf.filters.kernels.exact import Exact
from upf.filters.kernels.parts import KernelParts
from upf.filters.particle import PF, TOLERANCE
from upf.maths.mixtures import MOST_COMPONENTS
from upf.maths.resampling import Scheme
from upf.maths.transforms import Unscented
from upf.modelling.model import Model
from upf.running.recursion import Recursion
from upf.running.refinement import Refined


class UPF(PF):
    """The unscented particle filter: a particle filter whose proposal comes from a UKF.

    By default each parent is a Gaussian kernel, not a point, and the UKF steers it together with
    the process noise. So it is the Kalman filter on a linear Gaussian model, and keeps its variety
    where the state moves slowly or not at all.

    Giving any of `passes`, `defensive`, `components`, `tails`, `resampling`, `ess_threshold` or
    `moves` selects the filter of :ref:`chapter 7 <ch-upf>`, whose parents are points, with the
    values in brackets for the rest. `UPF(model, N, passes=1, defensive=0)` is the plain proposal of
    the 2000 slides.

    Args:
        model: The model.
        particles: How many, in each run. By default eight independent filters are run and pooled.
            They get more particles wherever they disagree by more than `tolerance`, and do without
            kernels if points are enough. A linear Gaussian model needs no repetition.
            Past :ref:`a budget <sec-api-limits>` it raises :class:`~upf.UnresolvedError`. With a
            count it is one filter of that size, which warns if a twin does not bear it out.
        passes: Kalman updates per step, each linearised about the result of the last (5).
        defensive: The share of particles drawn from the prior, which bounds the weights (0.25).
        components: How many starts the later passes have. Each can find a different mode (2).
        tails: Degrees of freedom of a Student-t to draw from, in place of a Gaussian (none).
        alpha: In n dimensions, sigma points lie `alpha * sqrt(n + kappa)` standard deviations out.
        beta: Extra weight on the centre sigma point in the covariance; 2 suits a Gaussian.
        kappa: Moves the sigma points further out.
        resampling: "systematic", "stratified", "residual", "multinomial", or a function as
            :class:`~upf.PF` takes (systematic).
        ess_threshold: Resample when the ESS falls below this share of the particles (1).
        moves: Metropolis moves after each resampling (0).
        tolerance: With no count, the Monte Carlo error allowed in each state's mean, in posterior
            standard deviations: the root mean square over the steps, and five times it at any one.
    """

    def __init__(
        self,
        model: Model,
        particles: int | None = None,
        passes: int | None = None,
        defensive: float | None = None,
        *,
        components: int | None = None,
        tails: float | None = None,
        alpha: float = 1,
        beta: float = 2,
        kappa: float = 0,
        resampling: str | Scheme | None = None,
        ess_threshold: float | None = None,
        moves: int | None = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        given = passes, defensive, components, tails, resampling, ess_threshold, moves
        usual = 5, DEFENSIVE, 2, None, "systematic", 1, 0
        settings: list = [b if a is None else a for a, b in zip(given, usual, strict=True)]
        ukf = KalmanProposal(Unscented(alpha, beta, kappa), *settings[:4])
        super().__init__(model, particles, ukf, *settings[4:], tolerance=tolerance)
        self._points = self.parts
        if all(each is None for each in given):
            self.parts = KernelParts(ukf.transform, model.transition.angles)

    def unbiased(self) -> PF:
        plain = copy.copy(self)
        plain.parts = self._points
        return plain

    def _with_shortcuts(self, ladder: list[Recursion], steps: int | None) -> list[Recursion]:
        """A kernel costs as much as ten or twenty points, so points are tried first."""
        if self.parts is self._points:
            return ladder
        if Exact.suits(self.model, can_restart=bool(steps)):
            return [Exact(self.model, ladder[0].particles or 0), *ladder]
        if not (steps and self.model.has_forecasts):
            return ladder
        # More points reach further into a tail, and get a turn if the fewest kernels fail too.
        points = (Adaptive(self.model, self.name, n, self.parts.transform) for n in (256, 2048))
        few, many = (Refined(each, self.tolerance, steps, wary=True) for each in points)
        return [few, ladder[0], many, *ladder[1:]]

    def footprint(self, sensors: int) -> tuple[float, float]:
        working, kept = super().footprint(sensors)
        if self.parts is self._points or not self.particles:
            return working, kept
        states = self.model.dimension
        kernels = 4 * MOST_COMPONENTS + 8 * states * (states + sensors)
        return working + kernels * self.particles, kept

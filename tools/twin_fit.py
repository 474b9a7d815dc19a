"""Fits the twin's formula to field votes, and turns its coefficients into the probability of each vote.

The fit has two stages. Marginal maximum likelihood gives the ordered probit, with one free neutral temperature for each
site (a building in one season), so that the slope and the people are estimated within sites. With those held, a
second fit gives the neutral temperature at an unknown site: a line in the weather, and the sites' spread about it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult, minimize
from scipy.sparse import csr_array
from scipy.special import ndtr

from cozy.occupants.sensation import twin

Floats = NDArray[np.float64]

OUTER_CUT = 2.5  # Fixed, because a probit's scale is otherwise free.


class Coefficients(NamedTuple):
    neutral_c: float
    outdoor_k_per_k: float
    female_k: float
    met_k_per_met: float
    offset_sd_k: float
    median_slope_per_k: float
    slope_log_sd: float
    noise_sd: float
    inner_cut: float
    middle_cut: float
    site_sd_k: float
    # Not fitted. At 0 a person's offset in K is independent of their slope, as in cozy; at 1 their offset in votes is.
    offset_shrink: float = 0.0


def shipped() -> Coefficients:
    """What cozy simulates with. Its buildings have no offset of their own."""
    base_c = float(twin.neutral_c(15))
    return Coefficients(
        neutral_c=base_c,
        outdoor_k_per_k=float(twin.neutral_c(16)) - base_c,
        female_k=float(twin.neutral_c(15, female=1) - twin.neutral_c(15, female=0)),
        met_k_per_met=float(twin.neutral_c(15, met=2) - twin.neutral_c(15, met=1)),
        offset_sd_k=twin.OFFSET_SD_K,
        median_slope_per_k=twin.MEDIAN_SLOPE_PER_K,
        slope_log_sd=twin.SLOPE_LOG_SD,
        noise_sd=twin.NOISE_SD,
        inner_cut=float(twin.CUT_POINTS[3]),
        middle_cut=float(twin.CUT_POINTS[4]),
        site_sd_k=0.0,
    )


def fit(votes: pd.DataFrame, offset_shrink: float = 0.0) -> Coefficients:
    """`votes` has the columns vote, operative_c, outdoor_c, female, met, site and person."""
    site = pd.factorize(votes.site)[0]
    loss = negative_log_likelihood(votes, offset_shrink)
    start = np.concatenate([[0, 0, 1.5, np.log(0.3), 0.3, 0, 0.6, 1.5], votes.operative_c.groupby(site).mean()])
    # Each parameter is searched in rough standard errors; otherwise small sites take thousands of steps to settle.
    unit = np.concatenate([np.array([8, 20, 4, 3, 4, 1, 1, 1]) / len(votes) ** 0.5, 4 / np.bincount(site) ** 0.5])

    def scaled(steps: Floats) -> tuple[float, Floats]:
        value, gradient = loss(start + unit * steps)
        return value, unit * gradient

    result = minimize(scaled, np.zeros(len(start)), jac=True, method="L-BFGS-B", options={"maxcor": 30, "ftol": 1e-9})
    parameters = start + unit * _converged(result)
    female_k, met_k, offset_sd_k, log_slope, slope_log_sd, log_noise, inner, middle = parameters[:8]
    within_sites = Coefficients(
        neutral_c=parameters[8:][site].mean(),
        outdoor_k_per_k=0.0,
        female_k=female_k,
        met_k_per_met=met_k,
        offset_sd_k=abs(offset_sd_k),
        median_slope_per_k=np.exp(log_slope),
        slope_log_sd=abs(slope_log_sd),
        noise_sd=np.exp(log_noise),
        inner_cut=inner,
        middle_cut=middle,
        site_sd_k=1.0,
        offset_shrink=offset_shrink,
    )
    return _fit_between_sites(within_sites, votes)


def _fit_between_sites(start: Coefficients, votes: pd.DataFrame) -> Coefficients:
    """Maximise each vote's likelihood as a stranger's at an unknown site. A site of ten votes then counts for ten."""
    of_level = [(votes.vote == vote).to_numpy() for vote in range(-3, 4)]
    grid_k = np.linspace(
        -20, 20, 201
    )  # The chances depend on the excess alone, so a table of them saves most of the work.

    def model_at(values: Floats) -> Coefficients:
        return start._replace(neutral_c=values[0], outdoor_k_per_k=values[1], site_sd_k=abs(values[2]))

    def loss(values: Floats) -> float:
        model = model_at(values)
        log_chances = np.log(np.maximum(_nodes()[2] @ _chances(model, grid_k), 1e-30))
        excess = excess_k(model, votes)
        total = sum(np.interp(excess[cast], grid_k, column).sum() for cast, column in zip(of_level, log_chances.T))
        return -total / len(votes)

    first = [start.neutral_c, 0.1, start.site_sd_k]
    return model_at(_converged(minimize(loss, first, method="Nelder-Mead", options={"xatol": 1e-3})))


def _converged(result: OptimizeResult) -> Floats:
    if not result.success:
        raise RuntimeError(f"The twin's fit did not converge: {result.message}")
    return result.x


def negative_log_likelihood(
    votes: pd.DataFrame, offset_shrink: float = 0.0
) -> Callable[[Floats], tuple[float, Floats]]:
    """The first stage's loss and gradient, as a function of eight shared parameters and then each site's neutral °C."""
    site, person = pd.factorize(votes.site)[0], pd.factorize(votes.person)[0]
    by_person = csr_array((np.ones(len(votes)), (person, np.arange(len(votes)))))
    traits, operative_c, level = _traits(votes), votes.operative_c.to_numpy(), votes.vote.to_numpy() + 3
    offset_draw, slope_draw, weight = _nodes()

    def loss(parameters: Floats) -> tuple[float, Floats]:
        offset_sd_k, log_slope, slope_log_sd, log_noise, inner, middle = parameters[2:8]
        noise_sd, slope = np.exp(log_noise), np.exp(log_slope + slope_log_sd * slope_draw)
        offset = offset_draw * np.exp(-offset_shrink * slope_log_sd * slope_draw)
        excess = operative_c - parameters[8:][site] - traits @ parameters[:2]
        warmth = slope / noise_sd * (excess[:, None] - offset_sd_k * offset)  # Votes by nodes, in noise SDs.
        edges = _edges(inner, middle) / noise_sd
        lower, upper = edges[level, None] - warmth, edges[level + 1, None] - warmth
        chance = np.maximum(ndtr(upper) - ndtr(lower), 1e-30)
        joint = np.exp(by_person @ np.log(chance)) * weight
        likelihood = joint.sum(axis=1)

        # A marginal likelihood's score is the posterior mean of the score at each node.
        share = (joint / likelihood[:, None])[person] / chance / np.sqrt(2 * np.pi)
        at_lower, at_upper = share * np.exp(-0.5 * lower**2), share * np.exp(-0.5 * upper**2)
        by_warmth = at_lower - at_upper
        by_neutral = -by_warmth @ slope / noise_sd
        by_log_slope = np.einsum("vn,vn->n", by_warmth, warmth)
        by_offset_sd = -by_warmth.sum(axis=0) * slope * offset / noise_sd
        by_edge = np.bincount(level + 1, at_upper.sum(axis=1), 8) - np.bincount(level, at_lower.sum(axis=1), 8)
        shared = [
            by_offset_sd.sum(),
            by_log_slope.sum(),
            (by_log_slope - offset_shrink * offset_sd_k * by_offset_sd) @ slope_draw,
            -by_log_slope.sum() - by_edge @ edges,
            (by_edge[4] - by_edge[3]) / noise_sd,
            (by_edge[5] - by_edge[2]) / noise_sd,
        ]
        return -np.log(likelihood).sum(), -np.concatenate([by_neutral @ traits, shared, np.bincount(site, by_neutral)])

    return loss


def predict(model: Coefficients, votes: pd.DataFrame, history: pd.DataFrame | None = None) -> Floats:
    """The probabilities of -3 to 3 for each row, at an unknown site. `history` holds earlier votes of these people."""
    weight = np.tile(_nodes()[2], (len(votes), 1))
    if history is not None:
        chance = _chances(model, excess_k(model, history))[np.arange(len(history)), :, history.vote.to_numpy() + 3]
        evidence = pd.DataFrame(chance).groupby(history.person.to_numpy()).prod()
        weight *= evidence.reindex(votes.person, fill_value=1.0).to_numpy()
    return np.einsum("vn,vnk->vk", weight / weight.sum(axis=1, keepdims=True), _chances(model, excess_k(model, votes)))


def draw(model: Coefficients, votes: pd.DataFrame, random: np.random.Generator) -> NDArray[np.intp]:
    """Simulated votes in these rows' conditions, from newly drawn sites and people."""
    site, person = pd.factorize(votes.site)[0], pd.factorize(votes.person)[0]
    offset_draw, slope_draw = random.normal(size=(2, person.max() + 1))[:, person]
    slope, offset_sd_k = _slope_and_offset_sd(model, slope_draw)
    offset_k = offset_sd_k * offset_draw + model.site_sd_k * random.normal(size=site.max() + 1)[site]
    warmth = slope * (excess_k(model, votes) - offset_k) + random.normal(0, model.noise_sd, len(votes))
    return np.searchsorted(_edges(model.inner_cut, model.middle_cut), warmth) - 4


def excess_k(model: Coefficients, votes: pd.DataFrame) -> Floats:
    """How far each row's temperature is above the neutral one of the average such person."""
    neutral_c = model.neutral_c + model.outdoor_k_per_k * (np.clip(votes.outdoor_c.to_numpy(), 15, 30) - 15)
    return votes.operative_c.to_numpy() - neutral_c - _traits(votes) @ [model.female_k, model.met_k_per_met]


def _chances(model: Coefficients, excess: Floats) -> Floats:
    """Probabilities by excess, node and vote."""
    offset_draw, slope_draw, _ = _nodes()
    slope, offset_sd_k = _slope_and_offset_sd(model, slope_draw)
    warmth = slope * (excess[:, None] - np.hypot(offset_sd_k, model.site_sd_k) * offset_draw)
    return np.diff(ndtr((_edges(model.inner_cut, model.middle_cut) - warmth[..., None]) / model.noise_sd))


def _slope_and_offset_sd(model: Coefficients, slope_draw: Floats) -> tuple[Floats, Floats]:
    steepness = np.exp(model.slope_log_sd * slope_draw)
    return model.median_slope_per_k * steepness, model.offset_sd_k / steepness**model.offset_shrink


def _nodes() -> tuple[Floats, Floats, Floats]:
    """A quadrature rule for a person's two standard normal draws: the offset's, the slope's, and the weights.

    The offsets are evenly spaced, because a dozen votes place a person more finely than Gauss-Hermite nodes would.
    """
    offsets = np.linspace(-4, 4, 21)
    slopes, slope_weights = np.polynomial.hermite_e.hermegauss(5)
    weights = np.outer(np.exp(-0.5 * offsets**2), slope_weights).ravel()
    return np.repeat(offsets, len(slopes)), np.tile(slopes, len(offsets)), weights / weights.sum()


def _edges(inner: float, middle: float) -> Floats:
    """The bounds of the seven votes. The ends stand for infinity, which would turn the gradient into NaN."""
    return np.array([-1e3, -OUTER_CUT, -middle, -inner, inner, middle, OUTER_CUT, 1e3])


def _traits(votes: pd.DataFrame) -> Floats:
    return np.column_stack([votes.female - 0.5, votes.met.clip(0.8, 2) - 1.2])

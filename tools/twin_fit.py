"""Fits the twin's formula to field votes, and turns its coefficients into the probability of each vote.

The fit has two stages. Marginal maximum likelihood gives the ordered probit, with one free neutral temperature for each
site (a building in one season). Least squares then relates those temperatures to the weather.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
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


def fit(votes: pd.DataFrame) -> Coefficients:
    """`votes` has the columns vote, operative_c, outdoor_c, has_weather, female, met, site and person."""
    site = pd.factorize(votes.site)[0]
    loss = negative_log_likelihood(votes)
    start = np.concatenate([[0, 0, 1.5, np.log(0.3), 0.3, 0, 0.6, 1.5], votes.operative_c.groupby(site).mean()])
    # Each parameter is searched in rough standard errors; otherwise small sites take thousands of steps to settle.
    unit = np.concatenate([np.array([8, 20, 4, 3, 4, 1, 1, 1]) / len(votes) ** 0.5, 4 / np.bincount(site) ** 0.5])

    def scaled(steps: Floats) -> tuple[float, Floats]:
        value, gradient = loss(start + unit * steps)
        return value, unit * gradient

    result = minimize(scaled, np.zeros(len(start)), jac=True, method="L-BFGS-B", options={"maxcor": 30, "ftol": 1e-9})
    if not result.success:
        raise RuntimeError(f"The twin's fit did not converge: {result.message}")
    female_k, met_k, offset_sd_k, log_slope, slope_log_sd, log_noise, inner, middle, *sites_c = start + unit * result.x

    outdoor_c = votes.outdoor_c.where(votes.has_weather).groupby(site).mean().dropna()
    warmth_k, neutrals_c = _outdoor_warmth_k(outdoor_c.to_numpy()), np.array(sites_c)[outdoor_c.index]
    per_k, base_c = np.polyfit(warmth_k, neutrals_c, 1)
    return Coefficients(
        neutral_c=base_c,
        outdoor_k_per_k=per_k,
        female_k=female_k,
        met_k_per_met=met_k,
        offset_sd_k=abs(offset_sd_k),
        median_slope_per_k=np.exp(log_slope),
        slope_log_sd=abs(slope_log_sd),
        noise_sd=np.exp(log_noise),
        inner_cut=inner,
        middle_cut=middle,
        site_sd_k=np.std(neutrals_c - base_c - per_k * warmth_k, ddof=2),
    )


def negative_log_likelihood(votes: pd.DataFrame) -> Callable[[Floats], tuple[float, Floats]]:
    """The first stage's loss and gradient, as a function of eight shared parameters and then each site's neutral °C."""
    site, person = pd.factorize(votes.site)[0], pd.factorize(votes.person)[0]
    by_person = csr_array((np.ones(len(votes)), (person, np.arange(len(votes)))))
    traits, operative_c, level = _traits(votes), votes.operative_c.to_numpy(), votes.vote.to_numpy() + 3
    offset_draw, slope_draw, weight = _nodes()

    def loss(parameters: Floats) -> tuple[float, Floats]:
        offset_sd_k, log_slope, slope_log_sd, log_noise, inner, middle = parameters[2:8]
        noise_sd, slope = np.exp(log_noise), np.exp(log_slope + slope_log_sd * slope_draw)
        excess_k = operative_c - parameters[8:][site] - traits @ parameters[:2]
        warmth = slope / noise_sd * (excess_k[:, None] - offset_sd_k * offset_draw)  # Votes by nodes, in noise SDs.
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
        by_edge = np.bincount(level + 1, at_upper.sum(axis=1), 8) - np.bincount(level, at_lower.sum(axis=1), 8)
        shared = [
            -by_warmth.sum(axis=0) @ (slope * offset_draw) / noise_sd,
            by_log_slope.sum(),
            by_log_slope @ slope_draw,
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
        chance = _chances(model, history)[np.arange(len(history)), :, history.vote.to_numpy() + 3]
        evidence = pd.DataFrame(chance).groupby(history.person.to_numpy()).prod()
        weight *= evidence.reindex(votes.person, fill_value=1.0).to_numpy()
    return np.einsum("vn,vnk->vk", weight / weight.sum(axis=1, keepdims=True), _chances(model, votes))


def _chances(model: Coefficients, votes: pd.DataFrame) -> Floats:
    """Probabilities by row, node and vote."""
    offset_draw, slope_draw, _ = _nodes()
    neutral_c = model.neutral_c + model.outdoor_k_per_k * _outdoor_warmth_k(votes.outdoor_c.to_numpy())
    excess_k = votes.operative_c.to_numpy() - neutral_c - _traits(votes) @ [model.female_k, model.met_k_per_met]
    offset_k = np.hypot(model.offset_sd_k, model.site_sd_k) * offset_draw
    warmth = model.median_slope_per_k * np.exp(model.slope_log_sd * slope_draw) * (excess_k[:, None] - offset_k)
    return np.diff(ndtr((_edges(model.inner_cut, model.middle_cut) - warmth[..., None]) / model.noise_sd))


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


def _outdoor_warmth_k(outdoor_c: Floats) -> Floats:
    return np.clip(outdoor_c, 15, 30) - 15

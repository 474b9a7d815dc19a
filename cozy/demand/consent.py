"""The consent models. The weights of the default one are assumptions, fitted to no survey."""

from collections.abc import Mapping
from math import exp, log, tanh
from pkgutil import resolve_name
from statistics import fmean
from typing import Any

from cozy.base.errors import InputError, suggest
from cozy.control.contract import HasManifestFacts
from cozy.demand.contract import Objection
from cozy.demand.offer import Answer, Consent, Consequences, Offer
from cozy.home.household import Member

CONSENT = {
    "formula": "cozy.demand.consent:Formula",
    "always": "cozy.demand.consent:Always",
    "never": "cozy.demand.consent:Never",
    "roleplay": "cozy.demand.roleplay:RolePlay",
}

# Log odds, before a member's own weights.
_PER_DISCOMFORT, _PER_ROUTINE, _PER_SAVING, _PER_RELIEF, _PER_EXPERIENCE = 2.0, 4.0, 3.0, 1.0, 0.5
_WHOLLY_BROKEN_H = 4.0
_REMEMBERED = 3
_LEAST_WILLING_SHARE = 0.35
_WORTH_SAYING = 0.25
ORDINARY_SATISFACTION = 3.0


def find_consent(name: str) -> type[Consent]:
    if name not in CONSENT:
        raise InputError(f"Unknown consent model '{name}'. {suggest(name, CONSENT)}")
    kind: type[Consent] = resolve_name(CONSENT[name])
    return kind


def consent_facts(name: str) -> dict[str, Any]:
    """What a consent model adds to a run's fingerprint."""
    kind = find_consent(name)
    return kind.manifest_facts() if isinstance(kind, HasManifestFacts) else {}


class Formula:
    """Each member's chance is logistic in the plan's consequences. The least willing has a say beyond their weight."""

    def judge(self, offer: Offer) -> Answer:
        members = offer.household.members
        terms = {member.name: terms_of(member, offer.consequences[member.name]) for member in members}
        chances = {}
        for member in members:
            lived = [each.satisfaction[member.name] for each in offer.past if each.status == "accepted"][-_REMEMBERED:]
            experience = _PER_EXPERIENCE * (fmean(lived) - ORDINARY_SATISFACTION) if lived else 0.0
            odds = log(member.willingness / (1 - member.willingness)) + sum(terms[member.name].values()) + experience
            chances[member.name] = 1 / (1 + exp(min(-odds, 700)))
        mean = fmean(chances.values(), [member.influence for member in members])
        probability = (1 - _LEAST_WILLING_SHARE) * mean + _LEAST_WILLING_SHARE * min(chances.values())
        return Answer(offer.draw < probability, probability, objections_of(terms), {"members": chances})


class Always:
    def judge(self, offer: Offer) -> Answer:
        return Answer(True, 1.0)


class Never:
    def judge(self, offer: Offer) -> Answer:
        return Answer(False, 0.0)


def terms_of(member: Member, consequences: Consequences) -> dict[str, float]:
    """What each consequence adds to a member's log odds, by what an objection would call it."""
    comfort, bill, grid = member.weights
    per_kh = -_PER_DISCOMFORT * comfort / member.tolerance_k
    broken = {name: min(hours / _WHOLLY_BROKEN_H, 1) for name, hours in consequences.moved_h.items()}
    return {
        "too_warm": per_kh * consequences.too_warm_kh,
        "too_cold": per_kh * consequences.too_cold_kh,
        "bill": _PER_SAVING * bill * consequences.saving_share,
        "grid": _PER_RELIEF * grid * consequences.relief_share,
        **{name: -_PER_ROUTINE * comfort * share for name, share in broken.items()},
    }


def objections_of(terms: Mapping[str, Mapping[str, float]]) -> tuple[Objection, ...]:
    """Each member's worst term, where it is bad enough to mention."""
    worst = {member: min((key for key in own if key != "grid"), key=own.__getitem__) for member, own in terms.items()}
    return tuple(Objection(member, about) for member, about in worst.items() if terms[member][about] < -_WORTH_SAYING)


def satisfaction_of(terms: Mapping[str, float]) -> float:
    """From 1 to 5, given the terms of a day as it turned out."""
    return ORDINARY_SATISFACTION + 2 * tanh(sum(terms.values()) / 2)

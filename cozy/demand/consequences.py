"""What a plan would mean for each member, as they could work it out beforehand from the plan and the prices."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from statistics import fmean

from cozy.demand.contract import Request
from cozy.demand.offer import Consequences, Experience, Offer
from cozy.home.devices import EV, ROUND_HOURS, WATER, Home, Series
from cozy.home.household import Household, Member
from cozy.home.plans import NOTHING_KW, Operation, Plan, hours_moved, operate


def make_offer(household: Household, request: Request, plan: Plan, currency: str, draw: float) -> Offer:
    """The offer of a valid plan."""
    home, plan = request.home, plan.blind()
    usual, planned = operate(home, request.state, request.ordinary), operate(home, request.state, plan)
    saving = usual.cost(request.price_per_kwh) - planned.cost(request.price_per_kwh)
    usual_kwh = usual.kwh_in(request.window)
    relief_share = max((usual_kwh - planned.kwh_in(request.window)) / usual_kwh, -1.0) if usual_kwh else 0.0
    share = share_of_bill(saving, usual.total_kw, request.price_per_kwh)

    def consequences(member: Member) -> Consequences:
        now, before = (_beyond_wishes_kh(home, member, request.start, each) for each in (plan, request.ordinary))
        moved_h = {name: hours_moved(usual.power_kw[name], planned.power_kw[name]) for name in member.routines}
        return Consequences(now[0] - before[0], now[1] - before[1], moved_h, saving, share, relief_share)

    past = (each for each in request.past if each.status in ("accepted", "refused"))
    return Offer(
        household,
        request.event,
        request.start,
        plan,
        request.ordinary,
        tuple(_changes(home, request.ordinary, plan, usual, planned)),
        {member.name: consequences(member) for member in household.members},
        currency,
        tuple(Experience(each.event, each.status, each.satisfaction, each.objections) for each in past),
        draw,
    )


def share_of_bill(saving: float, usual_kw: Sequence[float], price_per_kwh: Series) -> float:
    """The yardstick is the energy at the mean size of the price, since the bill itself may be zero or negative."""
    yardstick = ROUND_HOURS * sum(usual_kw) * fmean(map(abs, price_per_kwh))
    return saving / yardstick if yardstick else 0.0


def _beyond_wishes_kh(home: Home, member: Member, start: datetime, plan: Plan) -> tuple[float, float]:
    """Too warm, and too cold. Heating is judged against the usual setpoint, since the wishes are for cooling."""
    (low_c, high_c), warm_k, cold_k = member.comfort_c, 0.0, 0.0
    leeways_k = plan.leeway_k or (0.0,) * home.rounds
    for at_home, heating_c, cooling_c, leeway_k in zip(
        member.at_home(start), plan.heating_c, plan.cooling_c, leeways_k
    ):
        if at_home:
            warm_k += max(cooling_c + leeway_k - high_c, 0)
            cold_k += max(low_c - cooling_c + leeway_k, home.heating_c - heating_c, 0)
    return warm_k * ROUND_HOURS, cold_k * ROUND_HOURS


def _changes(home: Home, ordinary: Plan, plan: Plan, usual: Operation, planned: Operation) -> Iterator[str]:
    def running(power_kw: Series) -> str:
        return home.times_above(power_kw, max(0.1 * max(power_kw), NOTHING_KW))  # Keeping a tank warm is not heating.

    for side, usual_c, setpoints_c in (
        ("Cooling", home.cooling_c, plan.cooling_c),
        ("Heating", home.heating_c, plan.heating_c),
    ):
        rounded = home.stretches([round(each, 1) for each in setpoints_c])
        if others := [f"{value:g} °C {span}" for value, span in rounded if value != round(usual_c, 1)]:
            yield f"{side} is set to {', '.join(others)}, instead of {usual_c:g} °C."
    if plan.leeway_k:
        yield f"The thermostat may stray from that by up to {max(plan.leeway_k):g} K {running(plan.leeway_k)}."
    for chore in home.chores:
        if (start := plan.starts[chore.name]) != (before := ordinary.starts[chore.name]):
            yield f"The {chore.name} starts at {home.clock_time(start)} instead of {home.clock_time(before)}."
    for name, words in ((WATER, "The water heats"), (EV, "The EV charges")):
        if name in usual.power_kw and (now := running(planned.power_kw[name])) != (
            was := running(usual.power_kw[name])
        ):
            yield f"{words} {now} instead of {was}, and is ready in time."

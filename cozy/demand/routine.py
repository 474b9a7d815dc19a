"""Plans as people set them: start times and timers."""

from collections.abc import Collection, Mapping

from cozy.demand.devices import chore_kw, run_car, run_tank
from cozy.demand.home import Home, State
from cozy.demand.plan import Plan


def timed_plan(
    home: Home,
    state: State,
    starts: Mapping[str, int] | None = None,
    water_rounds: Collection[int] | None = None,
    water_c: float | None = None,
    ev_rounds: Collection[int] | None = None,
) -> Plan:
    """What is not given is as usual, so with nothing given this is the household's ordinary day.

    The tank heats to `water_c` in `water_rounds`, and otherwise holds its lowest temperature. The car charges to its
    target in `ev_rounds`. Both take only what the power limit leaves. The plan may still miss a service.
    """
    starts = {chore.name: chore.usual_start for chore in home.chores} | dict(starts or {})
    fixed_kw = zip(home.base_kw, *(chore_kw(home, chore, starts) for chore in home.chores))
    spare_kw = [home.limit_kw - sum(each) for each in fixed_kw]
    water_kw = ev_kw = (0.0,) * home.rounds
    if (tank := home.tank) and state.tank_c is not None:
        heats = tank.usual_window if water_rounds is None else water_rounds
        hot_c = tank.usual_c if water_c is None else water_c
        thermostat_c = [hot_c if index in heats else tank.lowest_c for index in range(home.rounds)]
        water_kw, _ = run_tank(tank, state.tank_c, spare_kw, thermostat_c)
    if (car := home.car) and state.soc is not None:
        charges = car.plugged_in if ev_rounds is None else ev_rounds
        left_kw = [(spare_kw[index] - water_kw[index]) * (index in charges) for index in range(home.rounds)]
        ev_kw, _ = run_car(car, state.soc, left_kw, car.target_soc)
    return Plan((home.heating_c,) * home.rounds, (home.cooling_c,) * home.rounds, starts, water_kw, ev_kw)

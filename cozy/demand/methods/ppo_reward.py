"""The cost of a whole plan by `objective`, in two independent parts. `ppo` is rewarded for lowering them."""

import numpy as np

from cozy.demand.contract import Request
from cozy.demand.methods.horizon import predict
from cozy.demand.methods.objective import PER_ROUTINE_H, energy_weights, setpoint_cost, stated_routines
from cozy.demand.methods.rc import House
from cozy.home.devices import ROUND_HOURS
from cozy.home.plans import Plan, hours_moved, operate


def devices_cost(request: Request, plan: Plan) -> float:
    usual, planned = (operate(request.home, request.state, each) for each in (request.ordinary, plan))
    moved_h = sum(
        hours_moved(usual.power_kw[name], planned.power_kw[name]) for name in sorted(stated_routines(request))
    )
    return planned.cost(energy_weights(request).tolist()) + PER_ROUTINE_H * moved_h


def thermostat_cost(house: House, request: Request, plan: Plan) -> float:
    departures_k = np.subtract(plan.cooling_c, request.home.cooling_c)
    return float(
        ROUND_HOURS * energy_weights(request) @ predict(house, request, plan).hvac_kw + setpoint_cost(departures_k)
    )

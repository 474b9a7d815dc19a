"""A step test: do a building's zones follow their setpoints?"""

from contextlib import closing
from dataclasses import dataclass

from cozy.base.clock import Clock
from cozy.building.protocol import Blueprint, Building, band_inputs, step
from cozy.control.contract import Band

COOL, WARM = Band(19.0, 20.0), Band(24.0, 25.0)
RESPONDS_K = 1.0


@dataclass(frozen=True)
class Response:
    building: Building
    rise_k: list[float]  # By zone: how much warmer its working hours were under WARM than under COOL.


def step_response(blueprint: Blueprint, clock: Clock) -> Response:
    """Run the same days twice, with every controlled zone at COOL and then at WARM."""
    zones, means = blueprint.description.zones, []
    for band in (COOL, WARM):
        bands = band_inputs([band if zone.controlled else None for zone in zones])
        with closing(blueprint.start()) as building:
            outputs = step(building, [building.inputs.row({**bands, "head_count": 0})] * clock.rounds)
        air_c = outputs[:, building.outputs.columns("mean_air_c")]
        working = [index for index in range(clock.rounds) if 10 <= clock.time(index).hour < 17]
        means.append(air_c[working or slice(None)].mean(axis=0))
    return Response(building, (means[1] - means[0]).tolist())

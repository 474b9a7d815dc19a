"""What a roof's panels give: the PVWatts model (Dobos, NREL/TP-6A20-62641), put together from pvlib."""

import numpy as np
import pandas as pd

from cozy.advisor.home import Pv
from cozy.advisor.sky import Outlook, Sky
from cozy.advisor.timeline import ROUND_S, Timeline
from cozy.home.devices import Floats

_PER_K = -0.0037  # Of crystalline silicon's power.
_DC_TO_AC = 1.2
_INVERTER_EFFICIENCY = 0.96


def solar_kw(pv: Pv | None, sky: Sky, line: Timeline, outlook: Outlook) -> Floats:
    """After the inverter, in each round."""
    if not pv:
        return np.zeros(line.rounds)
    import pvlib

    times = pd.to_datetime(line.edges_s[:-1] + ROUND_S // 2, unit="s", utc=True)
    air, sun = (
        outlook.rounds.set_index(times),
        pvlib.solarposition.get_solarposition(times, sky.latitude, sky.longitude),
    )
    azimuth = 180 * (sky.latitude >= 0) if pv.azimuth_deg is None else pv.azimuth_deg
    facing = pv.tilt_deg, azimuth, sun["apparent_zenith"], sun["azimuth"]
    direct_w_m2 = air["direct_w_m2"] * (sun["apparent_elevation"] > 0)  # An hour's mean may begin before sunrise.
    space_w_m2 = pvlib.irradiance.get_extra_radiation(times)
    plane = pvlib.irradiance.get_total_irradiance(
        *facing, direct_w_m2, air["global_w_m2"], air["diffuse_w_m2"], space_w_m2, albedo=0.2, model="perez"
    ).fillna(0)
    passed_w_m2 = plane["poa_direct"] * pvlib.iam.physical(pvlib.irradiance.aoi(*facing)) + plane["poa_diffuse"]
    mount = pvlib.temperature.TEMPERATURE_MODEL_PARAMETERS["sapm"]["close_mount_glass_glass"]
    cell_c = pvlib.temperature.sapm_cell(plane["poa_global"], air["temp_c"], air["wind_m_per_s"], **mount)
    dc_kw = pvlib.pvsystem.pvwatts_dc(passed_w_m2, cell_c, pv.kwp, _PER_K) * (1 - pv.losses)
    ac_kw = pvlib.inverter.pvwatts(dc_kw, pv.kwp / _DC_TO_AC / _INVERTER_EFFICIENCY, _INVERTER_EFFICIENCY)
    return np.asarray(ac_kw, dtype=float)

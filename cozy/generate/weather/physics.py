"""Moist air, and the heat that the sky radiates."""

import numpy as np

from cozy.generate.weather.months import Series


def black_body_w_per_m2(temp_c: Series) -> Series:
    return 5.670374e-8 * (temp_c + 273.15) ** 4


def sky_emissivity(dew_point_c: Series, cover_tenths: Series) -> Series:
    """Clark and Allen's clear sky with Walton's cloud factor, which the engine uses where a file has no infrared."""
    clear = 0.787 + 0.764 * np.log((dew_point_c + 273.15) / 273.15)
    return np.asarray(clear * (1 + 0.0224 * cover_tenths - 0.0035 * cover_tenths**2 + 0.00028 * cover_tenths**3))


def vapour_pressure_pa(temp_c: Series) -> Series:
    """At saturation over water, by the Magnus formula. Weather files give humidity over water in frost too."""
    return np.asarray(610.94 * np.exp(17.625 * temp_c / (temp_c + 243.04)))


def standard_pressure_pa(elevation_m: float) -> float:
    return float(101_325 * (1 - 2.25577e-5 * elevation_m) ** 5.2559)

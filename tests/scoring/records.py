"""Records that a test fills by hand."""

from cozy.base.points import ZONE_INPUTS, ZONE_OUTPUTS, Point, Points, zone_points
from cozy.scoring.record import Record


def blank_record(clock, people, zones, meters, zone_of, floor_area_m2, rates):
    inputs = Points(zone_points(ZONE_INPUTS, zones))
    outputs = Points([*zone_points(ZONE_OUTPUTS, zones), Point("outdoor_c", "degC")])
    return Record(clock, people, zones, meters, zone_of, floor_area_m2, rates, inputs, outputs)

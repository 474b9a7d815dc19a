"""The two figures of demand response: load against the counterfactual, and delivery against acceptance."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from pydantic import BaseModel, Field, ValidationError

from cozy.base.errors import InputError, counted
from cozy.demand.audit import FORMAT
from cozy.demand.events import Event
from cozy.demand.pooling import Group, Pool
from cozy.home.devices import ROUND_HOURS, ROUNDS, Floats
from cozy.report.daily import read_json
from cozy.report.drawing import BLUE, GREY, WIDE_IN, Chart, Sheet, legend_shape, marker_of, number_axis, plain
from cozy.study.statistics import Estimate

_SHADE = "#fbe3b3"
_COLUMNS, _PANEL_IN, _PITCH_IN = 4, 1.6, 2.35


class _Rounds(BaseModel):
    meter_kw: list[float] = Field(min_length=ROUNDS, max_length=ROUNDS)
    counterfactual_kw: list[float] = Field(min_length=ROUNDS, max_length=ROUNDS)


class _Record(BaseModel):
    start: datetime
    end: datetime
    day_starts: datetime
    scored: bool
    status: str
    rounds: _Rounds


class _File(BaseModel):
    format: int = Field(ge=FORMAT, le=FORMAT)
    events: list[_Record]


class Loads(NamedTuple):
    """Means over accepted events, in rounds from ROUNDS before each one's start. NaN where none has that round."""

    events: int
    shortest_rounds: int
    meter_kw: Floats
    counterfactual_kw: Floats


def read_loads(pool: Pool) -> Loads | None:
    """None where no plan was accepted."""
    records = []
    for path in (run["folder"] / run["file"] for run in pool.runs):
        try:
            records += _File.model_validate(read_json(path)).events
        except ValidationError:
            raise InputError(f"{path} is not an audit file in format {FORMAT}.") from None
    if not (accepted := [each for each in records if each.scored and each.status == "accepted"]):
        return None
    windows = [Event("", each.start, each.end).window(each.day_starts) for each in accepted]
    sums = np.zeros((3, 2 * ROUNDS))
    for each, window in zip(accepted, windows):
        first = ROUNDS - window.start
        sums[:, first : first + ROUNDS] += np.array([each.rounds.meter_kw, each.rounds.counterfactual_kw, [1] * ROUNDS])
    meter_kw, counterfactual_kw = sums[:2] / np.where(sums[2], sums[2], np.nan)
    return Loads(len(accepted), min(map(len, windows)), meter_kw, counterfactual_kw)


def load_chart(panels: Mapping[str, Mapping[str, Loads]], name: str) -> Chart:
    """`panels` are by region and method."""
    caption = (
        "The whole home's meter, as the mean over accepted events, and the ordinary days that branched from them. "
        "A refused event has no difference to show."
    )
    return Chart(
        name, "Metered load against the counterfactual, by region and method", partial(_loads, panels), caption
    )


def delivery_chart(group: Group, name: str) -> Chart:
    caption = "Upper right is better. Bars are 95% intervals. A method with no accepted plan is left out."
    return Chart(name, "Energy delivered in an accepted event against acceptance", partial(_delivery, group), caption)


def _loads(panels: Mapping[str, Mapping[str, Loads]]) -> Figure:
    columns = min(max(map(len, panels.values())), _COLUMNS)
    lines = [
        (region, list(by_method.items())[first : first + columns])
        for region, by_method in panels.items()
        for first in range(0, len(by_method), columns)
    ]
    every = [loads for by_method in panels.values() for loads in by_method.values()]
    top_kw = 1.08 * max(np.nanmax(loads[2:]) for loads in every)
    edges_h = ROUND_HOURS * np.arange(-ROUNDS, ROUNDS + 1)
    known = np.flatnonzero(np.isfinite([loads.meter_kw for loads in every]).any(axis=0))
    sheet, pitch = Sheet(WIDE_IN, 0.5 + _PITCH_IN * len(lines)), (WIDE_IN - 0.6) / columns
    for line, (region, row) in enumerate(lines):
        for column, (method, loads) in enumerate(row):
            axes = sheet.panel(0.6 + column * pitch, 0.85 + line * _PITCH_IN, pitch - 0.3, _PANEL_IN - 0.1)
            axes.axvspan(0, ROUND_HOURS * loads.shortest_rounds, color=_SHADE, linewidth=0)
            axes.stairs(loads.counterfactual_kw, edges_h, baseline=None, color=GREY, linestyle="--", linewidth=1.1)
            axes.stairs(loads.meter_kw, edges_h, baseline=None, color=BLUE, linewidth=1.5)
            axes.set(xlim=(edges_h[known[0]], edges_h[known[-1] + 1]), ylim=(0, top_kw))
            axes.set_title(f"{plain(method)[:28]}\n{plain(region)[:16]}, {counted(loads.events, 'event')}", fontsize=9)
            number_axis(axes, "x", "Hours from the event's start")
            number_axis(axes, "y", "" if column else "Power (kW)")
    handles = [Line2D([], [], color=BLUE), Line2D([], [], color=GREY, linestyle="--"), Patch(color=_SHADE)]
    sheet.legend(handles, ["Metered", "Counterfactual", "Event"], 0.6, 0.08, 3)
    return sheet.figure


def _delivery(group: Group) -> Figure:
    shown = [(index, each) for index, each in enumerate(group.pools) if each.total("accepted")]
    names: Sequence[str] = [each.title for _, each in shown]
    columns, legend_in = legend_shape(names, WIDE_IN - 0.8)
    sheet, handles = Sheet(WIDE_IN, 3.9 + legend_in), []
    axes = sheet.panel(0.7, 0.3 + legend_in, WIDE_IN - 1.0, 3.05)
    for index, each in shown:
        share, kwh = each.percent("acceptance"), each.each("delivered_kwh", "accepted")
        assert share and kwh
        drawn = axes.errorbar(
            [share.value], [kwh.value], _reach(kwh), _reach(share), capsize=3, linestyle="", **marker_of(index)
        )
        handles.append(drawn.lines[0])
    low_kwh, high_kwh = axes.get_ylim()
    axes.set(xlim=(0, 101), ylim=(min(low_kwh, 0), max(1.1 * high_kwh, 0.1)))
    number_axis(axes, "x", "Acceptance (%)")
    number_axis(axes, "y", "Delivered if accepted (kWh an event)")
    sheet.legend(handles, names, 0.7, 0.08, columns)
    return sheet.figure


def _reach(estimate: Estimate) -> list[list[float]] | None:
    value, low, high = estimate
    return None if low is None or high is None else [[value - low], [high - value]]

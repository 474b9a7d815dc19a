"""A figure of a day's price, sun and plan."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cozy.advisor.advisor import Advisor, Answer
from cozy.advisor.answers import wording
from cozy.advisor.results import Prices, Schedule, Series, SolarForecast, ThermostatEffect, ToolResult, WeatherForecast
from cozy.report.drawing import GREY, INK, ORANGE, Chart, Sheet, line_of, number_axis, plain, render

_WIDTH_IN, _LEFT_IN, _PANEL_IN, _PITCH_IN = 8.0, 0.75, 1.35, 1.85
_NOT_PLANNED = ("solar_kw", "other_kw", "usual_devices_kw", "meter_kw", "usual_meter_kw")


def plot(advisor: Advisor, answer: Answer, kind: str) -> bytes:
    """An answer without a plan gets the price and sun of the day that it is about, or else of tomorrow."""
    results = [each.result for each in answer.evidence if each.result]
    shown: Schedule | ThermostatEffect | Prices | None
    if not (shown := next((each for each in results if isinstance(each, Schedule | ThermostatEffect)), None)):
        days = (str(each.day) for each in results if isinstance(each, Prices | SolarForecast | WeatherForecast))
        shown = advisor.prices(next(days, "tomorrow"))
    assert shown.series
    values, sources = dict(shown.series.values), list[ToolResult]([shown])
    if isinstance(shown, Prices) and advisor._context.home.pv and shown.day >= advisor._context.today:
        sources.append(sun := advisor.solar_forecast(str(shown.day)))
        values |= sun.series.values if sun.series else {}
    caveats = ["Simulated demo home."] if shown.simulated else []
    caveats += dict.fromkeys(
        note for each in sources for note in each.notes if note.startswith(("The weather", "The prices"))
    )
    draw = partial(_figure, Series(time=shown.series.time, values=values), shown.currency, answer.question, caveats)
    return render(Chart("advice", "Price, sun and the plan", draw), kind)


def _figure(series: Series, currency: str, question: str, caveats: Sequence[str]) -> Figure:
    values = series.values
    planned = {name: kw for name, kw in values.items() if name.endswith("_kw") and name not in _NOT_PLANNED}
    panels = {"Price": True, "Solar power": "solar_kw" in values, "The plan": planned, "Indoors": "indoor_c" in values}
    titles = [title for title, is_shown in panels.items() if is_shown]
    sheet = Sheet(_WIDTH_IN, 1.25 + _PITCH_IN * len(titles))
    sheet.note(plain(f"{question[:120]}", 120), _LEFT_IN, 0.12)
    sheet.note(" ".join(caveats)[:135], _LEFT_IN, 0.32)
    edges = np.arange(len(series.time) + 1)
    for row, title in enumerate(titles):
        axes = sheet.panel(_LEFT_IN, 0.9 + row * _PITCH_IN, _WIDTH_IN - _LEFT_IN - 0.25, _PANEL_IN)
        axes.set_title(title)
        if title == "Price":
            axes.stairs(values["price_per_kwh"], edges, baseline=None, color=INK, linewidth=1.5)
            axes.update_datalim([(0, 0)])
            axes.autoscale_view()
        elif title == "Solar power":
            axes.stairs(values["solar_kw"], edges, fill=True, color=ORANGE)
        elif title == "The plan":
            _lines(axes, {wording.name(name[:-3]): kw for name, kw in planned.items()}, values.get("usual_devices_kw"))
        else:
            _lines(axes, {"plan": values["indoor_c"]}, values["usual_indoor_c"])
        number_axis(axes, "y", {"Price": f"{plain(currency)} per kWh".strip(), "Indoors": "°C"}.get(title, "kW"), 4)
        _time_axis(axes, series.time, with_days=title == titles[-1])
    return sheet.figure


def _lines(axes: Axes, planned: Mapping[str, Sequence[float]], usual: Sequence[float] | None) -> None:
    if usual:
        axes.stairs(usual, baseline=None, color=GREY, linestyle=":", linewidth=1.2, label="as usual")
    for index, (name, values) in enumerate(planned.items()):
        label = "battery (+ charging)" if name == "battery" else name
        axes.stairs(values, baseline=None, linewidth=1.6, label=label, **line_of(index))
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=7, borderpad=0, columnspacing=1, handlelength=1.8, fontsize=8
    )


def _time_axis(axes: Axes, times: Sequence[datetime], with_days: bool) -> None:
    """Rounds are evenly spaced, and so the hour that the clocks skip or repeat shows in the labels."""
    step_h = 3 if len(times) <= 70 else 6
    ticks = {index: time for index, time in enumerate(times) if time.minute == 0 and time.hour % step_h == 0}
    labels = [
        f"{time:%H:%M}" + (f"\n{time:%a} {time.day} {time:%b}" if with_days and not time.hour else "")
        for time in ticks.values()
    ]
    axes.set_xticks(list(ticks), labels)
    axes.set_xlim(0, len(times))
    axes.grid(True, axis="x")

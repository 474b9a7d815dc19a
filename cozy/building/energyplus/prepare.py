"""Fitting the private copy of a model to a run: its step, outputs and side files."""

from collections.abc import Callable
from pathlib import PureWindowsPath

from cozy.base.errors import InputError
from cozy.building.energyplus.model import Model
from cozy.building.energyplus.schedule_file import schedule_text
from cozy.conditions.weather import Weather

_OUTPUTS_THAT_MATTER = ("Meter:Custom", "Meter:CustomDecrement", "Output:Diagnostics")
_NEEDS_ANOTHER_PROGRAM = {
    "PythonPlugin:Instance": "cozy's engine runs no Python plug-ins. Write its logic as EMS or as a cozy strategy",
    "ExternalInterface": "it waits for another program. Give the FMU made from it, or the model without the interface",
    "Parametric:SetValueForRun": "it needs the parametric preprocessor. Give one of the models that it generates",
}


def drop_reports(model: Model) -> None:
    """Reports cost time and change no result."""
    for kind in list(model.objects):
        if model.schema.get_group(kind) in ("Output Reporting", "Economics") and kind not in _OUTPUTS_THAT_MATTER:
            del model.objects[kind]


def refuse_unsupported(model: Model) -> None:
    for kind, reason in _NEEDS_ANOTHER_PROGRAM.items():
        if model.all(kind):
            raise InputError(f"{model.source}: the model has a {kind} object, and {reason}.")


def set_step(model: Model, round_minutes: int, stated: int | None, weather: Weather) -> tuple[int, list[str]]:
    """Use the stated step, or else the longest up to the model's own that divides a round."""
    own = max(60 // int(model.first("Timestep").get("number_of_timesteps_per_hour", 4) or 4), 1)
    step = stated or max(minutes for minutes in range(1, own + 1) if 60 % minutes == round_minutes % minutes == 0)
    reason = "to divide a round"
    if weather.row_minutes < 60:  # The engine interpolates only hourly weather.
        step, reason = weather.row_minutes, "to match the weather's rows"
        if stated not in (None, step) or round_minutes % step:
            raise InputError(
                f"{weather.source} has a row every {step} minutes, so that must be the step. "
                f"Leave out step_minutes, and make round_minutes a multiple of {step}."
            )
    model.objects["Timestep"] = {"cozy": {"number_of_timesteps_per_hour": 60 // step}}
    return step, [f"The model's step is changed from {own} to {step} minutes, {reason}."] * (step != own and not stated)


def silence(model: Model) -> None:
    """Write no file but the dictionary of variables, which tells the worker how to gather each."""
    switches = dict.fromkeys(model.schema.get_all_field_names("OutputControl:Files"), "No")
    model.add("OutputControl:Files", "cozy", **switches | {"output_rdd": "Yes"})
    model.add("Output:VariableDictionary", "cozy", key_field="regular")


def take_side_files(model: Model, read: Callable[[str], bytes | None]) -> dict[str, bytes]:
    """Read the files that the model names, such as schedules, and point it at copies in the engine's folder."""
    copies: dict[str, str] = {}
    files: dict[str, bytes] = {}
    for kind, name, fields in model.each():
        for field in ("file_name", "external_file_name", "representation_file_name"):
            if not (stated := fields.get(field)):
                continue
            if stated not in copies:
                path = PureWindowsPath(stated)  # It understands both kinds of slash.
                if (data := read(path.as_posix()) or read(path.name)) is None:
                    raise InputError(
                        f"{model.source}: {kind} '{name}' needs the file '{stated}'. Put it beside the model."
                    )
                copies[stated] = f"side{len(copies)}{path.suffix}"
                files[copies[stated]] = data
            fields[field] = copy = copies[stated]
            if kind == "Schedule:File":
                files[copy] = schedule_text(files[copy], fields, f"{model.source}: {kind} '{name}', {stated}").encode()
    return files

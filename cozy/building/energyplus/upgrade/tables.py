"""Conversions of the three tables of performance data that 9.2 replaced with Table:Lookup."""

from collections.abc import Iterator
from itertools import islice, product
from math import prod

from cozy.building.energyplus.model import Fields, Model, upper
from cozy.building.energyplus.upgrade.conversion import CannotConvert, Conversion, add_new

Points = dict[tuple[float, ...], float]

# Interpolation and extrapolation, as EnergyPlus's own transition chooses them.
_METHODS = {
    "LINEARINTERPOLATIONOFTABLE": ("Linear", "Constant"),
    "LAGRANGEINTERPOLATIONLINEAREXTRAPOLATION": ("Cubic", "Linear"),
    "EVALUATECURVETOLIMITS": ("Cubic", "Constant"),
}


def _listed_table(model: Model, kind: str, name: str, fields: Fields) -> None:
    """Each group holds a point's inputs and its output."""
    axes = ["x"] if kind == "Table:OneIndependentVariable" else ["x", "y"]
    _refuse_external(fields)
    points = {
        tuple(float(group[f"{axis}_value_1"]) for axis in axes): float(group["output_value_1"])
        for group in fields["values"]
    }
    _add_lookup(model, name, fields, axes, points)
    del model.objects[kind][name]


def _matrix_table(model: Model, kind: str, name: str, fields: Fields) -> None:
    """One run of numbers: the axes' lengths, the axes' values, then matrices of outputs.

    A matrix runs along X1 first, then X2, and is headed by the values of any further axes.
    """
    _refuse_external(fields)
    count = int(fields["number_of_independent_variables"])
    tail = "determined_by_the_number_of_independent_variables"
    stated = [fields.get(field) for field in ("number_of_values_for_independent_variable_x1", f"field_1_{tail}")]
    stated += [fields.get(f"field_2_{tail}"), *(group.get(f"field_{tail}") for group in fields.get("values", ()))]
    numbers = (float(number) for number in stated if number is not None)
    lengths = [int(length) for length in _next(numbers, count)]
    grid = [sorted(_next(numbers, length)) for length in lengths]
    for axis, order in zip(grid, ("x1_sort_order", "x2_sort_order")):
        axis.sort(reverse=upper(fields.get(order)) == "DESCENDING")
    points = {}
    for _ in range(prod(lengths[2:])):
        heading = _next(numbers, len(lengths[2:]))
        for position in product(*reversed(grid[:2])):
            (points[(*reversed(position), *heading)],) = _next(numbers, 1)
    _add_lookup(model, name, fields, [f"x{number}" for number in range(1, count + 1)], points)
    del model.objects[kind][name]


def _next(numbers: Iterator[float], count: int) -> list[float]:
    taken = list(islice(numbers, count))
    if len(taken) < count:
        raise CannotConvert("it has fewer values than its counts call for")
    return taken


def _refuse_external(fields: Fields) -> None:
    if fields.get("external_file_name"):
        raise CannotConvert(f"its values are in '{fields['external_file_name']}', and must be in the object itself")


def _add_lookup(model: Model, name: str, old: Fields, axes: list[str], points: Points) -> None:
    grid = [sorted({point[index] for point in points}) for index in range(len(axes))]
    if len(points) != prod(map(len, grid)):
        raise CannotConvert("its points do not fill a grid, as those of a Table:Lookup must")
    method = upper(old.get("interpolation_method") or "LagrangeInterpolationLinearExtrapolation")
    if method not in _METHODS:
        raise CannotConvert(f"'interpolation_method' cannot be '{old['interpolation_method']}'")
    variables = []
    for axis, values in zip(axes, grid):
        variable = add_new(
            model,
            "Table:IndependentVariable",
            f"{name} {axis}",
            interpolation_method=_METHODS[method][0],
            extrapolation_method=_METHODS[method][1],
            minimum_value=old.get(f"minimum_value_of_{axis}"),
            maximum_value=old.get(f"maximum_value_of_{axis}"),
            values=[{"value": value} for value in values],
        )
        variables.append({"independent_variable_name": variable})
    # The reference divided the limits as well as the outputs.
    reference = float(old.get("normalization_reference") or 1)
    limits = {
        f"{limit}_output": float(old[f"{limit}_table_output"]) / reference
        for limit in ("minimum", "maximum")
        if f"{limit}_table_output" in old
    }
    listed = add_new(model, "Table:IndependentVariableList", f"{name} inputs", independent_variables=variables)
    outputs = [{"output_value": points[point] / reference} for point in product(*grid)]
    model.add("Table:Lookup", name, independent_variable_list_name=listed, values=outputs, **limits)


_SUMMARY = "tables of performance data became Table:Lookup"
CONVERSIONS = (
    Conversion("9.1-to-9.2", "Table:(OneIndependentVariable|TwoIndependentVariables)", _listed_table, _SUMMARY),
    Conversion("9.1-to-9.2", "Table:MultiVariableLookup", _matrix_table, _SUMMARY),
)

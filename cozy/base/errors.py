"""The errors that cozy raises, and helpers that word them."""

from collections.abc import Iterable
from difflib import get_close_matches


class CozyError(Exception):
    """Something cozy can explain. The message names the place, the cause and the cure."""

    exit_code = 1


class InputError(CozyError):
    """A file, flag or setting cannot be used as it is."""

    exit_code = 2


class EngineError(CozyError):
    """The building's engine stopped during a run."""


class StrategyError(CozyError):
    """A user's strategy or sensation model raised, or returned something that it may not."""


def explain(error: Exception) -> str:
    """What to tell the user of any exception, without a traceback."""
    if isinstance(error, CozyError):
        return str(error)
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return f"{type(error).__name__}: {error}\nRun again with --debug for a traceback."


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names with commas, cutting a long list short."""
    words = [str(name) for name in names]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more or "none"


def suggest(name: str, known: Iterable[str]) -> str:
    """Name the nearest known name, if one is near, and list them all."""
    by_folded = {other.casefold(): other for other in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.6)
    guess = f"Did you mean '{by_folded[nearest[0]]}'? " if nearest else ""
    return f"{guess}Choose from: {listing(by_folded.values(), 30)}."


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """'1 row', '2,000 rows'."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def fahrenheit_problem(setpoint_c: float) -> str | None:
    """What to say of a setpoint that was surely typed in °F; None for any other.

    Up to 50 and above 95, a number may be meant to switch cooling off.
    """
    if not 50 < setpoint_c <= 95:
        return None
    return f"{setpoint_c:g} looks like °F, but setpoints are in °C. Write {(setpoint_c - 32) / 1.8:.1f}"

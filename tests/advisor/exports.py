"""Reading a meter file that a test writes."""

from zoneinfo import ZoneInfo

from cozy.advisor.importing import Hints, read_export


def read_text(path, content, zone="UTC", **hints):
    """In text, a bar ends a line."""
    path.write_bytes(content if isinstance(content, bytes) else content.replace("|", "\n").encode())
    return read_export(path, Hints(ZoneInfo(zone), **hints))


def rows(imported):
    """(channel, UTC start, minutes, kWh)."""
    found = imported.readings.itertuples()
    return [(row.channel, f"{row.start:%m-%d %H:%M}", row.seconds / 60, round(row.kwh, 9)) for row in found]


def totals(imported):
    return imported.readings.groupby("channel")["kwh"].sum().round(9).to_dict()

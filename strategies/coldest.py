"""An example group function. Run it with `-s coldest`."""


def coldest(thermal_sensation: dict[str, int]) -> int:
    """Follow whoever feels coldest."""
    return min(thermal_sensation.values())

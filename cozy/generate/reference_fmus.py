"""The office FMUs at the paths that Co-zyBench's users know. Each is built when it is first asked for."""

from pathlib import Path
from tempfile import TemporaryDirectory

from cozy.base import limits
from cozy.base.errors import InputError
from cozy.base.files import read_bytes, shipped
from cozy.base.zips import DAMAGE, open_zip
from cozy.building.fmu.archive import Archive
from cozy.generate.resolve import materialise
from cozy.scenario import Scenario, load_scenario

CITIES = ("Mumbai", "Cairo", "LA", "Paris", "Scranton")
_MODEL = "cozy_reference_office"  # An FMU states its model's name, which tells these from a user's at the same path.


def reference_fmu_city(path: Path | None) -> str | None:
    """The city of `models/office/<city>/in.fmu` in cozy's own folder; None for any other path."""
    return next((city for city in CITIES if path == (shipped("models") / "office" / city / "in.fmu").resolve()), None)


def provide_reference_fmu(scenario: Scenario) -> list[str]:
    """Build the scenario's FMU if it is a reference one that is missing, damaged or out of date. Returns notes."""
    path = scenario.building
    if path is None or not (city := reference_fmu_city(path)):
        return []
    from cozy.building.fmu.export import export_fmu

    is_whole = _is_whole(path)
    if is_whole and _MODEL.encode() not in (Archive(path).read("modelDescription.xml") or b""):
        return []
    if not is_whole or path.stat().st_mtime < _last_change():
        with TemporaryDirectory(prefix="cozy-") as folder:
            try:
                path.parent.mkdir(exist_ok=True)
                office = materialise(load_scenario("office", city=city), Path(folder))
                assert office.building
                model = office.building.rename(office.building.with_stem(_MODEL))
                export_fmu(office.model_copy(update={"building": model}), path)
            except OSError as error:
                raise InputError(
                    f"{path} cannot be built there ({error.strerror}). Use -b office --city {city}."
                ) from error
    return [
        f"This FMU is cozy's own office in {city}, not Co-zyBench's: its figures are not comparable with that paper's."
    ]


def _is_whole(path: Path) -> bool:
    """Whether it is a zip file whose every entry passes its checksum."""
    if not path.exists():
        return False
    data = read_bytes(path, limits.FMU_BYTES)
    try:
        with open_zip(data, path, limits.FMU_BYTES) as archive:
            return archive.testzip() is None
    except DAMAGE:
        return False


def _last_change() -> float:
    """When the plan, the climates or the code that makes an FMU of them last changed."""
    sources = [*shipped("models").rglob("*.toml"), *Path(__file__).parents[1].rglob("*.py")]
    return max(source.stat().st_mtime for source in sources)

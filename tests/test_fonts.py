"""Figures are drawn quietly, whichever fallback fonts a machine has."""

import io
import warnings
from dataclasses import replace

import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from cozy.base.fonts import MissingLetters, fallback_fonts

FALLBACK = "Droid Sans Fallback"
ONLY_IN_THE_FALLBACK = "\N{MATHEMATICAL SCRIPT CAPITAL A}"
BUNDLED = [font for font in fontManager.ttflist if "mpl-data" in font.fname]
STIX = next(font for font in BUNDLED if font.fname.endswith("STIXGeneralItalic.ttf"))


def draw(monkeypatch, fonts, kind="png"):
    """A bold title on a machine with these fonts. Returns the kinds of warning."""
    monkeypatch.setattr(fontManager, "ttflist", [*BUNDLED, *fonts])
    fontManager._findfont_cached.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with fallback_fonts(kind):
            figure = Figure((1, 1))
            figure.suptitle(f"Room {ONLY_IN_THE_FALLBACK}", fontweight="bold")
            figure.savefig(io.BytesIO(), format=kind)
    fontManager._findfont_cached.cache_clear()
    return [warning.category for warning in caught]


@pytest.mark.parametrize("weight", [400, 500])
def test_a_fallback_of_one_weight_supplies_its_letters_quietly(monkeypatch, caplog, weight):
    assert draw(monkeypatch, [replace(STIX, name=FALLBACK, style="normal", weight=weight)]) == []
    assert not caplog.records


@pytest.mark.parametrize("fonts", [[], [replace(STIX, name=FALLBACK, fname="removed.ttf")]], ids=["none", "removed"])
def test_without_one_there_is_one_warning_and_none_for_svg(monkeypatch, caplog, fonts):
    assert draw(monkeypatch, fonts) == [MissingLetters]
    assert draw(monkeypatch, fonts, "svg") == []
    assert not caplog.records

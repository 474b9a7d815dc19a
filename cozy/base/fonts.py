"""Fonts for figures that hold people's own names for things, in any script."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.font_manager import fontManager

# matplotlib's own font has no Chinese, Japanese or Korean.
_WIDER_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("Microsoft YaHei", "Malgun Gothic", "PingFang SC", "Arial Unicode MS"),
)


class MissingLetters(UserWarning):
    """No installed font has some letter of a name."""


@contextmanager
def fallback_fonts(kind: str) -> Iterator[None]:
    """Draw and save a figure inside this. For a `kind` other than svg, it warns once if letters are missing."""
    # matplotlib's list of fonts is a cache, which may name one that has been removed since.
    installed = {font.name for font in fontManager.ttflist if font.name in _WIDER_FONTS and Path(font.fname).is_file()}
    families = ["sans-serif", *(name for name in _WIDER_FONTS if name in installed)]
    log = logging.getLogger("matplotlib.font_manager")
    log.addFilter(_is_not_about_weight)
    try:
        with matplotlib.rc_context({"font.family": families}), warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", "Glyph")
            yield
    finally:
        log.removeFilter(_is_not_about_weight)
    if kind != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        warnings.warn(
            "No font here has all the letters in some names. Save as svg, or install a font that has them, such as "
            f"Noto Sans CJK, and delete the font list in {matplotlib.get_cachedir()}.",
            MissingLetters,
            stacklevel=3,
        )


def _is_not_about_weight(record: logging.LogRecord) -> bool:
    """Most fallback fonts come in one weight. That serves for bold text too, but matplotlib logs each such use."""
    return "font weight" not in record.getMessage()

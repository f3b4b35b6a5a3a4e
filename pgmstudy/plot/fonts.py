"""Installed fonts for the characters that a figure's own font lacks, such as Chinese and Japanese ones."""

from contextlib import suppress
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from pgmstudy.notes import warn


class LayoutWithFonts(ConstrainedLayoutEngine):
    """Layout is the one step between a figure's last text and its drawing, wherever it is shown."""

    def execute(self, fig: Figure) -> Any:
        complete_fonts(fig)
        return super().execute(fig)


def complete_fonts(figure: Figure) -> bool:
    """Give each text the further fonts that it needs, and return whether any needs one."""
    texts = [text for text in figure.findobj(Text) if _lacking(text.get_text())]
    further = families_for("".join(text.get_text() for text in texts))
    for text in texts:
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *further])))
    return bool(further)


def families_for(text: str) -> list[str]:
    """The fonts to put after the default one: as few as will do, so that a word is not drawn in several."""
    lacking, families = _lacking(text), []
    while lacking:
        best = max(_installed(), key=lambda font: len(lacking & _characters(font.fname)), default=None)
        if best is None or not lacking & _characters(best.fname):
            _say_what_to_install()
            break
        font_manager.fontManager.ttflist += [best] * (best not in font_manager.fontManager.ttflist)
        families.append(best.name)
        lacking -= _characters(best.fname)
    return families


def _lacking(text: str) -> set[int]:
    if text.isascii():
        return set()
    return {ord(each) for each in text if each.isprintable()} - _characters(font_manager.findfont(FontProperties()))


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())


@cache
def _installed() -> list[FontEntry]:
    """The most regular first. Matplotlib's own list is stored, and so lacks a font that was installed since."""
    fonts = []
    for path in font_manager.findSystemFonts():
        with suppress(OSError, RuntimeError, ValueError):  # a bitmap font, or a broken one
            fonts.append(font_manager.ttfFontProperty(font_manager.get_font(path)))
    fonts = [font for font in fonts if "lastresort" not in font.name.replace(" ", "").lower()]  # a box for everything
    return sorted(fonts, key=lambda font: (font.style != "normal", font.weight != 400, "Serif" in font.name, font.name))


@cache
def _say_what_to_install() -> None:
    text = (
        "No installed font has all the characters of these names, so figures show boxes for some. For Chinese, "
        "Japanese or Korean install Noto Sans CJK (package fonts-noto-cjk), and for another script its Noto font."
    )
    warn(text, stacklevel=2)

import io
import warnings

import networkx as nx
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from pgmstudy import PgmStudyWarning
from pgmstudy.plot import fonts, plot_network, plot_words
from pgmstudy.report.page import Report

GRAPH = nx.DiGraph([("年齢", "病気")])


@pytest.fixture
def installed(monkeypatch):
    """The paths of the system's fonts: at first none."""
    paths = []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    monkeypatch.setattr(fonts, "_installed", fonts._installed.__wrapped__)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    fonts._say_what_to_install.cache_clear()
    return paths


def font_with(characters, path):
    pen, builder = TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0)), pen.lineTo((0, 800)), pen.lineTo((900, 0)), pen.closePath()
    names = [".notdef", "wedge"]
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "wedge"))
    builder.setupGlyf(dict.fromkeys(names, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": path.stem, "styleName": "Regular", "psName": path.stem})
    builder.setupOS2(usWeightClass=400)
    builder.setupPost()
    builder.save(path)
    return str(path)


def test_an_installed_font_that_has_the_characters_is_used(installed, tmp_path):
    (tmp_path / "Broken.ttf").write_text("no font")
    installed += [str(tmp_path / "Broken.ttf"), font_with("年齢病", tmp_path / "Most.ttf")]
    installed += [font_with("気", tmp_path / "Rest.ttf")]
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # matplotlib warns of each character that it lacks
        for ax in (plot_network(GRAPH), plot_words(pd.DataFrame({"word": ["病気"], "label": "年", "weight": 1.0}))):
            ax.figure.savefig(io.BytesIO())
            Report("Fonts").figure(ax, "figure")


def test_without_such_a_font_one_note_names_it(installed):
    with pytest.warns(PgmStudyWarning, match="Noto Sans CJK") as caught:
        for name in "ab":
            Report("Fonts").figure(plot_network(GRAPH), name)
    assert sum(issubclass(each.category, UserWarning) for each in caught) == 1

"""A self-contained HTML report, with its figures and tables as files beside it."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from fontTools import subset
from jinja2 import Environment, PackageLoader
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from pgmstudy.io.tables.writing import csv_bytes
from pgmstudy.plot.fonts import complete_fonts
from pgmstudy.report.answer import Answer
from pgmstudy.report.cells import Score, cell_text, holds_numbers, with_named_index
from pgmstudy.report.methods import METHODS_PAGE
from pgmstudy.runtime.storage import PathLike, file_stems, write_folder

_DPI = 160
_MOST_ROWS_SHOWN = 200
_TEMPLATES = Environment(loader=PackageLoader("pgmstudy.report"), autoescape=True, trim_blocks=True)


class Report:
    """A self-contained HTML page, with its figures and tables as files beside it.

    Add parts in reading order, then `save`. All text is shown as it is, never read as markup.

    Args:
        title: The page's heading.
        subtitle: A line below it, such as where the data came from.

    Examples:
        >>> from pgmstudy.datasets import load_election
        >>> report = Report("The 1996 election")
        >>> report.answer("Most of these voters chose Clinton.")
        >>> report.table(load_election().groupby("vote")[["age"]].mean(), "ages", "The voters' mean age")
        >>> report.save("election").as_posix()
        'election/report.html'
    """

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self._parts: list[dict[str, Any]] = []
        self._files: dict[str, bytes] = {}
        self._names: list[str] = []

    def answer(self, *sentences: str) -> None:
        """Add the findings in plain words, in a box. A report starts with this.

        Args:
            *sentences: The findings, each of which gets its own paragraph.
        """
        self._add(kind="answer", lines=sentences)

    def heading(self, text: str) -> None:
        """Start a section.

        Args:
            text: Its title.
        """
        self._add(kind="heading", text=text)

    def text(self, text: str) -> None:
        """Add a paragraph.

        Args:
            text: Its words, as plain text.
        """
        self._add(kind="text", text=text)

    def bullets(self, lines: Iterable[str]) -> None:
        """Add a list.

        Args:
            lines: The text of each item.
        """
        self._add(kind="bullets", lines=list(lines))

    def link(self, text: str, path: str) -> None:
        """Add a link to another file.

        Args:
            text: The words to click on.
            path: The file's path from this report's folder.
        """
        self._add(kind="link", text=text, path=path)

    def table(self, table: pd.DataFrame, name: str | None = None, caption: str = "", folded: bool = False) -> None:
        """Add a table, with its numbers rounded.

        Args:
            table: The rows, of which the page shows the first 200. An index is shown if it has a name.
            name: With one, the whole table is also saved at full precision as `tables/NAME.csv`. The file's name keeps
                only letters, digits, `-` and `_`.
            caption: What the table shows.
            folded: Whether to hide it under its caption until the reader opens it.
        """
        table = with_named_index(table)
        path = f"tables/{self._stem(name)}.csv" if name else ""
        if path:
            self._files[path] = csv_bytes(table)
        table = self._as_shown(table)
        self._add(
            kind="table",
            caption=caption,
            folded=folded,
            columns=[(str(column), holds_numbers(values)) for column, values in table.items()],
            rows=[
                [cell if isinstance(cell, Score) else cell_text(cell) for cell in row]
                for row in table.head(_MOST_ROWS_SHOWN).itertuples(index=False)
            ],
            hidden_rows=max(len(table) - _MOST_ROWS_SHOWN, 0),
            path=path,
        )

    def figure(self, figure: Figure | Axes, name: str, caption: str = "", folded: str = "") -> None:
        """Add a figure, and close it in matplotlib.

        Args:
            figure: A matplotlib figure, or any of its Axes, such as a function of `pgmstudy.plot` returns.
            name: It is also saved as `figures/NAME.png` and `figures/NAME.pdf`.
            caption: What the figure shows.
            folded: A line to hide it under until the reader opens it. With none, it is in view.
        """
        whole = figure.get_figure(root=True)
        assert whole is not None
        stem = f"figures/{self._stem(name)}"
        self._files |= {f"{stem}.{suffix}": content for suffix, content in _rendered(whole).items()}
        pyplot.close(whole)
        image = base64.b64encode(self._files[f"{stem}.png"]).decode()
        width = round(whole.get_figwidth() * 100)
        self._add(kind="figure", image=image, width=width, caption=caption, folded=folded)

    def html(self) -> str:
        """The page as HTML, with its figures embedded."""
        page = _TEMPLATES.get_template("page.html")
        return page.render(title=self.title, subtitle=self.subtitle, parts=self._parts, methods=METHODS_PAGE)

    def files(self, page: str = "report.html") -> dict[str, bytes]:
        """What `save` would write, without writing it.

        Args:
            page: The name of the HTML file.

        Returns:
            The content of every file, by its path in the output folder.
        """
        return {**self._files, page: self.html().encode()}

    def save(self, folder: PathLike, page: str = "report.html") -> Path:
        """Write the page, its figures and its tables, all or nothing.

        Args:
            folder: Where to write; it is made if need be. An earlier report there is replaced, and files that pgmstudy
                did not write are never touched.
            page: The name of the HTML file.

        Returns:
            The path of the page.
        """
        write_folder(folder, self.files(page))
        return Path(folder) / page

    def _add(self, **part: Any) -> None:
        self._parts.append(part)

    def _as_shown(self, table: pd.DataFrame) -> pd.DataFrame:
        return table

    def _stem(self, name: str) -> str:
        # A figure and its table may share a name, but two different names never share a file.
        if name not in self._names:
            self._names.append(name)
        return file_stems(self._names)[self._names.index(name)]


class FoldedReport(Report):
    """It opens on an answer and the first figure. Sections unfold on demand, and methods have their own page."""

    def __init__(self, title: str, subtitle: str, answer: Answer, methods: Mapping[str, str]) -> None:
        super().__init__(title, subtitle)
        self._add(kind="answer", table=answer.table, lines=answer.lines)
        self._methods = Report("How to read the report", title)
        for heading, text in methods.items():
            self._methods.heading(heading)
            self._methods.text(text)

    def heading(self, text: str) -> None:
        self._add(kind="section", text=text)

    def files(self, page: str = "report.html") -> dict[str, bytes]:
        return super().files(page) | self._methods.files(METHODS_PAGE)


def _rendered(figure: Figure) -> dict[str, bytes]:
    png, pdf = io.BytesIO(), io.BytesIO()
    # A ligature would have the font embedded twice.
    for text in figure.findobj(Text):
        if hasattr(text, "set_fontfeatures"):  # older versions of matplotlib make no ligatures
            text.set_fontfeatures(["-liga"])
    # Journals want TrueType fonts in a PDF, not matplotlib's default Type 3. But it would embed an OpenType
    # font, as most Chinese ones are, under the wrong type.
    kind = 3 if complete_fonts(figure) else 42
    with pyplot.rc_context({"pdf.fonttype": kind, "figure.autolayout": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # complete_fonts has said so once
        # Laid out once for both files. While a figure has a layout engine, each saving draws it twice.
        figure.set_dpi(_DPI)
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(png, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
        with _fonts_without_layout_tables():
            figure.savefig(pdf, format="pdf", dpi=_DPI, metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


@contextmanager
def _fonts_without_layout_tables() -> Iterator[None]:
    """A PDF has its glyphs placed already, and cutting these tables down to them is half of a figure's time."""
    usual = subset.Options().drop_tables
    subset.Options._drop_tables_default = [*usual, "GDEF", "GPOS", "GSUB", "MATH", "kern"]
    try:
        yield
    finally:
        subset.Options._drop_tables_default = usual

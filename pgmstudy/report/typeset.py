"""A table as LaTeX and as Markdown, in which every name stays text."""

import re

import pandas as pd

from pgmstudy.report.cells import Score, holds_numbers

_LATEX = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"$\sim$",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these two would be read as arguments of the line break or rule before it.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}
_MATHS = str.maketrans({"±": r"\pm", "∞": r"\infty", "~": r"\sim", ",": "{,}"})


def latex_table(table: pd.DataFrame, caption: str) -> str:
    """A floating table that needs the booktabs package."""
    columns = "".join("r" if holds_numbers(values) else "l" for _, values in table.items())
    head, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (table.columns, *table.values))
    opening = [r"% \usepackage{booktabs}", r"\begin{table}", r"\footnotesize\setlength{\tabcolsep}{5pt}"]
    body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    centred = [r"\makebox[\linewidth]{%", *body, "}"]  # also if it is wider than the text
    return "\n".join([*opening, rf"\caption{{{_latex(caption)}}}\smallskip", *centred, r"\end{table}", ""])


def markdown_table(table: pd.DataFrame, caption: str) -> str:
    """A pipe table, as GitHub and Pandoc read it."""
    rule = "|" + "|".join("---:" if holds_numbers(values) else "---" for _, values in table.items()) + "|"
    head, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in (table.columns, *table.values))
    return "\n".join([head, rule, *rows, "", _markdown(caption), ""])


def _latex(cell: object) -> str:
    if not isinstance(cell, Score):
        return _one_line(cell).translate(str.maketrans(_LATEX))
    number = re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", cell.text).translate(_MATHS)
    return f"${number}$" + (rf"\rlap{{$^{{{cell.mark.translate(_MATHS)}}}$}}" if cell.mark else "")


def _markdown(cell: object) -> str:
    return re.sub(r"([\\`*_~^$&|<>\[\]#@])", r"\\\1", _one_line(cell))


def _one_line(cell: object) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", str(cell)).strip()

"""Graphs without probabilities, from files as people type them."""

from __future__ import annotations

import re
from itertools import pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING

import networkx as nx

from pgmstudy.errors import ModelError
from pgmstudy.io.models.files import locate, model_format, model_text, naming, network_from_bytes
from pgmstudy.io.sources import read_bytes
from pgmstudy.io.tables.columns import tidy
from pgmstudy.io.tables.reading import read_table
from pgmstudy.limits import MAX_COLUMNS, MAX_MODEL_BYTES, require_within
from pgmstudy.networks.graphs import require_acyclic, to_dag
from pgmstudy.runtime.storage import PathLike

if TYPE_CHECKING:
    from pgmpy.base import DAG, PDAG

    from pgmstudy.networks.arrays import Model

MAX_GRAPH_BYTES = 16 * 2**20
MAX_EDGES = 1_000_000

_MOST_TITLE_ROWS = 8
_MODEL_SUFFIXES = {".bif", ".xml", ".xmlbif", ".bifxml", ".net", ".xdsl", ".uai"}
_ARROW = r"<-{1,3}>|↔|<-o(?!\S)|(?<!\S)o-[>o](?!\S)|[-–—=]{1,3}>|→|<[-–—]{1,3}|←|-{2,3}|—|(?<!\S)[-–](?!\S)"
_TOKEN = re.compile(
    rf'(?P<quoted>"[^"]*")|(?P<ignored>(?<!\S)(?:#|//).*|(?<!\S)\[[^\[\]=]*=[^\[\]]*\])|(?P<arrow>{_ARROW})|(?P<end>[;,])'
)
_NUMBERING = re.compile(r"^\s*(?:\d+[.)]|[-*•])\s+")
_WRAPPING = re.compile(r"^\s*(?:(?:strict )?(?:digraph|graph|p?dag)\b[^{]*\{|```.*|Graph (?:Nodes|Edges):)|\}\s*$")
_DOT_SETTING = re.compile(r"node|edge|graph|\w+=.*")
_MODEL_STRING = re.compile(r'\s*+(?:\[1\]\s++(?="))?"?((?:\[[^\[\]]++\]\s*+)++)"?\s*+')
_SOURCES, _TARGETS = {"from", "source", "parent", "cause", "tail"}, {"to", "target", "child", "effect", "head"}


def load_structure(name_or_path: PathLike) -> Model | DAG | PDAG:
    """A model, as `load_network` reads it, or a graph from a file that has no probabilities.

    Such a file has lines like `A -> B` and `A -- B` (also as Tetrad or DOT text), or two columns of names, or a
    bnlearn model string like `[A][B|A]`. The result is a `PDAG` if an edge is undirected, and otherwise a `DAG`.
    """
    from pgmpy.base import PDAG

    path = locate(name_or_path)
    content = read_bytes(path, MAX_MODEL_BYTES, ModelError)
    text = "" if content.startswith((b"PK\x03\x04", b"PAR1")) else model_text(content, str(path))
    if model_format(text) or _MODEL_SUFFIXES & {suffix.lower() for suffix in path.suffixes[-2:]}:
        return network_from_bytes(content, str(path))
    require_within(str(path), len(content), MAX_GRAPH_BYTES, "bytes")
    typed = "Graph Nodes:" in text or _has_arrows(text)
    model_string = _MODEL_STRING.fullmatch(text)
    graph = None if typed or model_string else _from_table(path)
    with naming(str(path)):
        if graph is None:
            graph = _from_model_string(model_string[1]) if model_string else _from_arrows(text)
        if not graph:
            raise ModelError("The graph has no variables.")
        require_within("The graph", len(graph), MAX_COLUMNS, "variables")
        undirected = [(a, b) for a, b, is_undirected in graph.edges(data="undirected") if is_undirected]
        graph.remove_edges_from(undirected)
        require_acyclic(graph)
    if not undirected:
        return to_dag(graph.nodes, graph.edges)
    pdag = PDAG(list(graph.edges), undirected)
    pdag.add_nodes_from(graph.nodes)
    return pdag


def _has_arrows(text: str) -> bool:
    """A dash alone may be part of a name in a table, such as `pre - op,outcome`."""
    for line in text.splitlines():
        arrows = [token[0] for token in _TOKEN.finditer(line) if token["arrow"]]
        if arrows and (set("".join(arrows)) & set("<>→←↔") or not re.search(r"[,\t]|;\s*\S", line)):
            return bool(line.strip("-–— ")) or _WRAPPING.search(text) is not None
    return _WRAPPING.match(text) is not None and not text.lstrip().startswith("```")


def _from_model_string(text: str) -> nx.DiGraph:
    graph = nx.DiGraph()
    for family in re.findall(r"\[([^\]]+)\]", text):
        child, _, parents = family.partition("|")
        graph.add_node(tidy(child))
        graph.add_edges_from((tidy(parent), tidy(child)) for parent in re.split("[:,]", parents) if parent.strip())
    return graph


def _from_table(path: Path) -> nx.DiGraph:
    rows = read_table(path, header=False, text=True).dropna(axis=1, how="all").fillna("").to_numpy().tolist()
    for position, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        names = [cell.casefold() for cell in row]
        if len(names) == 3 and not names[0]:  # row labels, from R or pandas
            names = names[1:]
        # Below the first row, "cause,effect" could be an edge.
        if len(names) == 2 and _SOURCES & set(names) and _TARGETS & set(names) and _only_titles(rows[:position], row):
            rows = [row[-2:] if names[0] in _SOURCES else row[:-3:-1] for row in rows[position + 1 :]]
            break
    if rows and len(rows[0]) != 2:
        raise ModelError(
            f"{path} is neither a model nor a list of edges. Write a line such as 'A -> B' for each edge, "
            "or a table with only the two columns from and to."
        )
    graph = nx.DiGraph()
    for row in rows:
        nx.add_path(graph, [tidy(name) for name in row if name])
    return graph


def _only_titles(above: list[list[str]], header: list[str]) -> bool:
    return "from" in map(str.casefold, header) or not any(all(row) for row in above)


def _from_arrows(text: str) -> nx.DiGraph:
    graph = nx.DiGraph()
    is_dot = re.search(r"^[ \t]*(?:strict )?(?:di)?graph\b[^{\n]*\{", text, re.MULTILINE)
    for number, line in enumerate(text.partition("Graph Attributes:")[0].split("\n"), start=1):
        for names, arrows in _statements(_NUMBERING.sub("", _WRAPPING.sub("", line))):
            if not arrows:
                graph.add_nodes_from(name for name in names[0] if not (is_dot and _DOT_SETTING.fullmatch(name)))
            elif not all(names):
                raise ModelError(f"Line {number} has an arrow without a name at each end: {line.strip()[:60]!r}.")
            for (left, right), arrow in zip(pairwise(names), arrows, strict=True):
                if "o" in arrow or arrow == "↔" or (arrow[0], arrow[-1]) == ("<", ">"):
                    raise ModelError(f"Line {number} has the edge mark {arrow!r}. Only -> and -- can be read.")
                for a, b in product(left, right):
                    _add_edge(graph, a, b, arrow, number)
    return graph


def _statements(line: str) -> list[tuple[list[list[str]], list[str]]]:
    """Each statement's groups of names and the arrows between them.

    A comma parts two statements in `A -> B, B -> C`, and two names in `A, B -> C` and `A -> B, C`.
    """
    pieces: list[tuple[str, str]] = []
    name, position = "", 0
    for token in _TOKEN.finditer(line):
        name, position = name + line[position : token.start()] + (token["quoted"] or "")[1:-1], token.end()
        if token["arrow"] or token["end"]:
            pieces.append((tidy(name.strip()), token[0]))
            name = ""
    pieces.append((tidy((name + line[position:]).strip()), ";"))
    statements: list[tuple[list[list[str]], list[str]]] = [([[]], [])]
    for (name, mark), (_, next_mark) in pairwise([*pieces, ("", ";")]):
        names, arrows = statements[-1]
        names[-1] += [name] if name else []
        if mark == ";" or (mark == "," and arrows and next_mark not in ",;"):
            statements.append(([[]], []))
        elif mark != ",":
            arrows.append(mark)
            names.append([])
    return statements


def _add_edge(graph: nx.DiGraph, left: str, right: str, arrow: str, line: int) -> None:
    source, target = (right, left) if arrow[0] in "<←" else (left, right)
    undirected = arrow[0] not in "<←" and arrow[-1] not in ">→"
    earlier = graph.get_edge_data(source, target) or graph.get_edge_data(target, source)
    if source == target:
        raise ModelError(f"Line {line} joins {source!r} to itself, which is a cycle.")
    if earlier and earlier["undirected"] != undirected:
        raise ModelError(f"Line {line} makes the edge between {source!r} and {target!r} both directed and undirected.")
    if not (earlier and undirected):
        graph.add_edge(source, target, undirected=undirected)
    graph.graph["edges"] = graph.graph.get("edges", 0) + 1
    require_within("The graph", graph.graph["edges"], MAX_EDGES, "edges or more")

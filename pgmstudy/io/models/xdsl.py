"""XDSL, the format of GeNIe and SMILE."""

import math
from graphlib import TopologicalSorter
from xml.etree.ElementTree import Element

import numpy as np

from pgmstudy.errors import ModelError, suggestion
from pgmstudy.io.models.contents import Contents, number_rows
from pgmstudy.io.models.markup import texts, words


def read(root: Element) -> Contents:
    if root.find("dynamic") is not None:
        raise ModelError("The network is dynamic. Unroll it in GeNIe and save that.")
    contents = Contents(annotation="".join(texts(root, "properties/property[@id='pgmstudy']")))
    nodes = root.findall("nodes/*")
    for node in nodes:
        if node.tag not in ("cpt", "deterministic"):
            raise ModelError(
                f"{node.get('id')!r} is a {node.tag} node. Only general chance nodes and deterministic nodes can be "
                "read: change its type in GeNIe."
            )
        contents.declare(node.get("id", ""), [state.get("id", "") for state in node.findall("state")])
    for node in nodes:
        scope = (*words(node, "parents"), node.get("id", ""))
        if node.tag == "cpt":
            contents.add(scope, " ".join(texts(node, "probabilities")))
        else:
            contents.tables.append((scope, _certainties(contents, scope, words(node, "resultingstates"))))
    return contents


def _certainties(contents: Contents, scope: tuple[str, ...], results: list[str]) -> np.ndarray:
    shape = contents.reserve(scope)
    states = contents.states[scope[-1]]
    if len(results) != math.prod(shape[:-1]):
        raise ModelError(
            f"{scope[-1]!r} has {len(results):,} resulting states where {math.prod(shape[:-1]):,} are needed."
        )
    for result in results:
        if result not in states:
            raise ModelError(f"{result!r} is no state of {scope[-1]!r}. {suggestion(result, states)}")
    return np.eye(len(states))[[states.index(result) for result in results]].reshape(shape)


def write(contents: Contents) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<smile version="1.0" id="network" numsamples="10000">']
    lines += [f'<properties><property id="pgmstudy">{contents.annotation}</property></properties>', "<nodes>"]
    for (*parents, child), table in _parents_first(contents):
        lines += [f'<cpt id="{child}">', *(f'  <state id="{state}" />' for state in contents.states[child])]
        lines += [f"  <parents>{' '.join(parents)}</parents>"] if parents else []
        lines += [f"  <probabilities>{' '.join(number_rows(table))}</probabilities>", "</cpt>"]
    lines.append("</nodes>")
    # pyAgrum opens only files with this optional element. It takes parents in reverse, so with two it must not.
    if all(len(scope) <= 2 for scope, _ in contents.tables):
        lines.append('<extensions><genie version="1.0" app="pgmstudy" name="network" /></extensions>')
    return "\n".join([*lines, "</smile>", ""])


def _parents_first(contents: Contents) -> list[tuple[tuple[str, ...], np.ndarray]]:
    """GeNIe needs a node's parents to stand above it."""
    by_child = {scope[-1]: (scope, table) for scope, table in contents.tables}
    order = TopologicalSorter({child: scope[:-1] for child, (scope, _) in by_child.items()}).static_order()
    return [by_child[child] for child in order]

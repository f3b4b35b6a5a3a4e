"""XMLBIF 0.3, the format in which Bayesian networks are saved with every name."""

from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from pgmstudy.errors import ModelError
from pgmstudy.io.models.contents import Contents, number_rows
from pgmstudy.io.models.markup import texts


def read(root: Element) -> Contents:
    networks = list(root.iter("network"))
    if len(networks) != 1:
        raise ModelError(f"The file holds {len(networks)} NETWORK elements, not one.")
    [network] = networks
    contents = Contents(annotation=next((t for t in texts(network, "property") if t.startswith("pgmstudy ")), ""))
    for variable in network.findall("variable"):
        name = "".join(texts(variable, "name"))
        kind = variable.get("type", "nature").lower()
        if kind in ("decision", "utility"):
            raise ModelError(f"{name!r} is a {kind} node. Only discrete chance nodes can be read.")
        contents.declare(name, texts(variable, "outcome") or texts(variable, "value"))
    for definition in network.findall("definition") + network.findall("probability"):
        # Before version 0.3 a table was called a probability, and its child changed slowest.
        is_old = root.get("version", "0.2" if definition.tag == "probability" else "0.3").startswith(("0.1", "0.2"))
        scope = [*texts(definition, "given"), "".join(texts(definition, "for"))]
        contents.add(scope, " ".join(texts(definition, "table")), last_slowest=is_old)
    return contents


def write(contents: Contents) -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>", "<NAME>network</NAME>"]
    lines.append(f"<PROPERTY>{contents.annotation}</PROPERTY>")
    for name, states in contents.states.items():
        lines += ['<VARIABLE TYPE="nature">', f"  <NAME>{escape(name)}</NAME>"]
        lines += [*(f"  <OUTCOME>{escape(state)}</OUTCOME>" for state in states), "</VARIABLE>"]
    for (*parents, child), table in contents.tables:
        lines += ["<DEFINITION>", f"  <FOR>{escape(child)}</FOR>"]
        lines += [f"  <GIVEN>{escape(parent)}</GIVEN>" for parent in parents]
        lines += ["  <TABLE>", *(f"    {row}" for row in number_rows(table)), "  </TABLE>", "</DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])

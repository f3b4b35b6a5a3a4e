"""GraphML, by networkx."""

import re
import warnings
from xml.etree.ElementTree import ParseError

import networkx as nx

from pgmstudy.errors import ModelError
from pgmstudy.io.graphs.sketch import Sketch
from pgmstudy.io.models import markup
from pgmstudy.io.tables.columns import tidy

OPENING = re.compile(r"\s*+(?:<!--.*?-->\s*+|<[?!][^>]*+>\s*+)*+<graphml\b", re.DOTALL)


def read_graphml(text: str) -> Sketch:
    root = markup.parse(text)  # which refuses entities
    if len(list(root.iter("graph"))) != 1:
        raise ModelError("A GraphML file needs exactly one graph, with no other inside it.")
    for tag, key in (("node", "id"), ("edge", "source"), ("edge", "target")):
        if not all(element.get(key) for element in root.iter(tag)):
            raise ModelError(f"The GraphML has a <{tag}> without its {key}.")
    try:
        with warnings.catch_warnings(action="ignore"):  # about ports and the types of attributes
            graph = nx.parse_graphml(text.lstrip(), force_multigraph=True)
    except (nx.NetworkXError, ParseError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise ModelError(f"The GraphML cannot be read: {str(error)[:200].rstrip('.')}.") from error
    sketch = Sketch(two_way=True)
    sketch.add(map(tidy, graph))
    for source, target in graph.edges():
        sketch.join([tidy(source)], "->" if graph.is_directed() else "--", [tidy(target)], "An edge")
    sketch.use_labels({node: str(own.get("name", own.get("label", ""))) for node, own in graph.nodes(data=True)})
    return sketch

"""Parsing for the two XML formats."""

import re
from xml.etree import ElementTree
from xml.parsers import expat

from pgmstudy.errors import ModelError
from pgmstudy.limits import require_within

MAX_TAGS = 10_000_000
# Not XML: the declaration in capitals that JavaBayes wrote, and a comment of pyAgrum 2.1 to 2.2.
_MALFORMED = re.compile(r"\A<\?XML [^<>\n]*+>|<!- [^<>\n]*+>")


def parse(text: str) -> ElementTree.Element:
    """The root element, with all tag and attribute names in lower case."""
    require_within("The XML", text.count("<"), MAX_TAGS, "tags")
    builder = ElementTree.TreeBuilder()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, given: builder.start(tag.lower(), {k.lower(): v for k, v in given.items()})
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = _refuse_entity
    try:
        parser.Parse(_MALFORMED.sub("", text.lstrip()), True)
    except expat.ExpatError as error:
        raise ModelError(f"The XML is damaged or cut short: {error}.") from error
    return builder.close()


def texts(element: ElementTree.Element, tag: str) -> list[str]:
    return [(child.text or "").strip() for child in element.findall(tag)]


def words(element: ElementTree.Element, tag: str) -> list[str]:
    return " ".join(texts(element, tag)).split()


def _refuse_entity(name: str, *_: object) -> None:
    raise ModelError(f"The XML declares the entity {name!r}. Entities can expand without limit, and are not read.")

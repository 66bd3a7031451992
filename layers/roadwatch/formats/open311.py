"""The replies of an Open311 server. In JSON and in XML alike, each is a list of flat entries."""

from xml.etree import ElementTree

from pydantic_core import from_json

from roadwatch.errors import BadInput

Entry = dict[str, str]  # with no empty value; ids that were numbers are text

_XML_LISTS = ("services", "service_requests", "errors")


def read_entries(content: bytes) -> list[Entry]:
    try:
        if not (content := content.removeprefix(b"\xef\xbb\xbf").strip()).startswith(b"<"):
            return _from_json(content)
        root = ElementTree.fromstring(content)
    except ValueError, LookupError, ElementTree.ParseError:
        root = None
    if root is None or root.tag not in _XML_LISTS:
        raise BadInput("not an Open311 reply")
    return [
        {field.tag: text for field in entry if (text := (field.text or "").strip())}
        for entry in root
    ]


def _from_json(content: bytes) -> list[Entry]:
    document = from_json(content)
    if isinstance(document, dict):  # some servers keep the XML's outer name
        document = next((document[name] for name in _XML_LISTS if name in document), None)
    if not isinstance(document, list) or not all(isinstance(entry, dict) for entry in document):
        raise ValueError
    return [
        {
            name: str(value)
            for name, value in entry.items()
            if type(value) in (str, int) and value != ""
        }
        for entry in document
    ]

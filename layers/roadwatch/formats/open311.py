"""The replies of an Open311 server. In JSON and in XML alike, each is a list of flat entries."""

from xml.etree import ElementTree

from pydantic_core import from_json

from roadwatch.errors import BadInput

Entry = dict[str, str]  # with no empty value; numbers are text

_XML_LISTS = ("services", "service_requests", "errors")
_XML_ENTRIES = ("service", "request", "error")
_LONE_ENTRY_KEYS = {"service_request_id", "token", "code"}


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
    # Some servers keep the XML's names around the entries, or put a lone one in no list.
    for names in (_XML_LISTS, _XML_ENTRIES):
        if isinstance(document, dict):
            inner = (document.get(name) for name in names)
            document = next((part for part in inner if isinstance(part, list | dict)), document)
    if isinstance(document, dict) and document.keys() & _LONE_ENTRY_KEYS:
        document = [document]
    if not isinstance(document, list) or not all(isinstance(entry, dict) for entry in document):
        raise ValueError
    return [
        {
            name: str(value)
            for name, value in entry.items()
            if type(value) in (str, int, float) and value != ""
        }
        for entry in document
    ]

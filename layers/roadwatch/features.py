"""A layer of features on its way out to a file, whatever the format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

Feature = Mapping[str, Any]  # GeoJSON, with every one of its layer's columns among its properties

# The type of each property that is not a real number. A time is held as RFC 3339 text.
_TYPES: dict[type, str] = {
    int: "id site count_1 count_2 count_3 reports passes hits devices severity",
    str: "status type_1 type_2 type_3 address work grade surface condition "
    "report_key device trip type source case outcome",
    datetime: "first_seen last_seen time closed repaired",
}
_TYPE_OF = {name: kind for kind, names in _TYPES.items() for name in names.split()}


@dataclass(frozen=True)
class Layer:
    name: str
    geometry: Literal["Point", "LineString"]
    columns: list[str]
    features: Iterable[Feature]  # can be read once


def column_type(name: str) -> type:
    return _TYPE_OF.get(name, float)

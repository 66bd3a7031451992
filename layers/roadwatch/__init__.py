"""Road-damage monitoring from the phones in ordinary cars."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from roadwatch.service.analyze import analyze as analyze
    from roadwatch.service.detect import detect as detect

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """`analyze` and `detect`, imported on first use, since they load numpy."""
    if name not in ("analyze", "detect"):
        raise AttributeError(f"module 'roadwatch' has no attribute {name!r}")
    return getattr(import_module(f"roadwatch.service.{name}"), name)

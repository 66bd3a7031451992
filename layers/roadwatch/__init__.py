"""Road-damage monitoring from the phones in ordinary cars."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from roadwatch.service.analyze import analyze as analyze

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """`roadwatch.analyze`, imported on first use, since it loads numpy."""
    if name != "analyze":
        raise AttributeError(f"module 'roadwatch' has no attribute {name!r}")
    from roadwatch.service.analyze import analyze

    return analyze

"""Road-damage monitoring from the phones in ordinary cars."""

__version__ = "0.1.0"

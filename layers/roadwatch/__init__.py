"""Road-damage monitoring from the phones in ordinary cars."""

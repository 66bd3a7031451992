"""Runs the synthesised stack on loopback: its built functions, moto, and MySQL behind TLS."""

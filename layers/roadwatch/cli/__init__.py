"""The `roadwatch` command. Its modules import what is heavy only when a command runs."""

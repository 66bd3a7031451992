"""Trains and scores the pavement network, and the optional condition classifier."""

"""Trains and scores the motion model: `python -m training.motion --help`."""

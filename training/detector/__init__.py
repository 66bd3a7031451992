"""Trains, scores and exports the road-damage detector: `python -m training.detector`."""

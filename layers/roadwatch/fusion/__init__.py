"""Turns one cell's reports and tracks into sites. Pure: arrays in, values out."""

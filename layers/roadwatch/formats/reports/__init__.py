"""Reads files of reports: JSON Lines, CSV and GeoJSON, plain or gzipped, as a stream."""

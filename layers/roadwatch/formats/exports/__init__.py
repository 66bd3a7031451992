"""Writes layers of features as files, a part at a time. GeoPackage is SQL, so it is in `store`."""

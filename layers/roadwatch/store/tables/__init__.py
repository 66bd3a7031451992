"""The schema. Importing this package registers every table on `metadata`."""

from roadwatch.store.tables import access, jobs, sites
from roadwatch.store.tables.base import metadata

__all__ = ["access", "jobs", "metadata", "sites"]

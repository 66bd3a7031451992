"""The schema. Importing this package registers every table on `metadata`."""

from roadwatch.store.tables import access, evidence, jobs, sites
from roadwatch.store.tables.base import metadata

__all__ = ["access", "evidence", "jobs", "metadata", "sites"]

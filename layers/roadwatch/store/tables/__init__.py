"""The schema. Importing this package registers every table on `metadata`."""

from roadwatch.store.tables import access, evidence, jobs, motion, outbox, sites
from roadwatch.store.tables.base import metadata

__all__ = ["access", "evidence", "jobs", "metadata", "motion", "outbox", "sites"]

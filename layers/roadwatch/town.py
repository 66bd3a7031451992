"""What every use case is handed: one installation's database, files and settings."""

from dataclasses import dataclass

from roadwatch.files import Files
from roadwatch.settings import Settings
from roadwatch.store.database import Database


@dataclass(frozen=True)
class Town:
    database: Database
    files: Files
    settings: Settings

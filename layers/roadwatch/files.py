"""Where uploads, crops and exports are kept: S3, or a folder on one machine."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel, Field
from pydantic_core import to_json

LINK_LIFE_S = 3600
CROPS = "crops/"
UPLOADS = "uploads/"  # a file that arrives under this prefix starts the job that it is named after


class UploadForm(BaseModel):
    """POST `fields`, then the file as the last field `file`, to `url` as multipart/form-data."""

    url: str = Field(description="Absolute, or relative to the API")
    fields: dict[str, str]
    max_bytes: int


class Files(Protocol):
    """Keys are paths that roadwatch makes up, never a user's text. A missing one is NotFound."""

    def put(self, key: str, content: bytes | Path) -> None: ...

    def read(self, key: str) -> bytes: ...

    def fetch(self, key: str) -> AbstractContextManager[Path]:
        """The file on local disk, for as long as the block lasts."""

    def exists(self, key: str) -> bool: ...

    def delete(self, *keys: str) -> None:
        """Passes over those that are not there. S3 takes hundreds in one call."""

    def keys(self, prefix: str) -> Iterator[str]: ...

    def upload_form(self, key: str, max_bytes: int) -> UploadForm:
        """Lets its holder store this one file, for LINK_LIFE_S."""

    def download_url(self, key: str, name: str) -> str:
        """Lets its holder save this one file as `name`, for LINK_LIFE_S."""


def frame_id(video_id: str, number: int) -> str:
    return f"{video_id}-{number}"


def content_id(content: bytes | Path, options: Mapping[str, object] | None = None) -> str:
    """The same for the same file sent with the same options, whatever it is called."""
    with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(to_json(options or {}))
    return digest.hexdigest()

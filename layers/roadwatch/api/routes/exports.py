"""Exports that fit in one reply."""

import io
from typing import Any

from roadwatch.api.request import MAX_BODY_BYTES, Reply, Request
from roadwatch.api.routing import OPERATOR, Routes
from roadwatch.errors import TooLarge
from roadwatch.service import exports
from roadwatch.service.exports import FORMATS, ExportOptions

routes = Routes()


class _OneReply(io.BytesIO):
    def write(self, content: Any) -> int:
        if self.tell() + len(content) > MAX_BODY_BYTES:
            raise TooLarge
        return super().write(content)


@routes.get("/v1/export", callers=OPERATOR, content_type="*/*")
def export(request: Request, query: ExportOptions) -> Reply:
    """A layer as a file, or a work order to print.

    Past 4 MB the answer is 413: start a job of the kind `export`, with the same options.
    """
    query.map_url = query.map_url or request.base_url
    try:
        # No feature takes under 80 bytes. A GeoPackage's size shows only at its end.
        exports.export(request.town, query, file := _OneReply(), most=MAX_BODY_BYTES // 80)
    except TooLarge:
        raise TooLarge(
            f"this export is over the limit of {MAX_BODY_BYTES} bytes for one reply: "
            'POST /v1/jobs {"kind": "export", "options": {...}} makes it as a job'
        ) from None
    saved_as = {"Content-Disposition": f'attachment; filename="{query.file_name}"'}
    return Reply(file.getvalue(), FORMATS[query.format].content_type, headers=saved_as)

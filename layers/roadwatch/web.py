"""How the two web apps are served, on one machine and from CloudFront alike."""

from pathlib import Path
from urllib.parse import urlsplit

from roadwatch.settings import Settings

PAGES = Path(__file__).parent / "pages"  # made from web/ when the package is built


def page_config(settings: Settings) -> dict[str, object]:
    """What the pages read from /config.json before they have a key."""
    return {
        "basemap": None if settings.basemap == "none" else settings.basemap,
        "public_sites": settings.public_sites,
        "public_url": settings.public_url,
    }


def content_security_policy(settings: Settings, files_origin: str = "") -> str:
    """Nothing from another host but the basemap, and the bucket that takes uploads."""
    basemap = urlsplit(settings.basemap)
    tiles = f"{basemap.scheme}://{basemap.netloc}" if basemap.netloc else ""
    directives = [
        "default-src 'self'",
        "script-src 'self' 'wasm-unsafe-eval'",
        f"connect-src 'self' {tiles} {files_origin}",
        f"img-src 'self' data: blob: {tiles}",
        "media-src 'self' blob:",
        "object-src 'none'",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    ]
    return "; ".join(" ".join(directive.split()) for directive in directives)

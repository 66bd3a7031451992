"""A page to print and hand to a crew. It is one file, pictures included, and runs no script."""

import base64
from collections.abc import Iterable
from html import escape
from typing import BinaryIO, NamedTuple

from roadwatch.sites import SiteFeature, describe_damage
from roadwatch.times import now_ms, utc_date

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 10.5pt/1.35 system-ui, sans-serif; color: #111; max-width: 190mm; margin: 8mm auto }
h1 { font-size: 18pt; margin: 0 } h2 { font-size: 12pt; margin: 0 } p { margin: 1mm 0 }
header { padding-bottom: 3mm }
article { display: flex; gap: 4mm; padding: 3mm 0; border-top: 1px solid #777; break-inside: avoid }
article > div { flex: 1; min-width: 0; overflow-wrap: anywhere }
img { width: 45mm; height: 34mm; object-fit: contain; object-position: right top }
a { color: inherit }
.sign { display: flex; gap: 4mm; margin-top: 4mm; color: #444 }
.sign span { flex: 1; border-bottom: 1px solid #999 } .sign b { font-weight: normal }
@page { margin: 14mm } @media print { body { margin: 0 auto } }
</style>
"""
_SIGN_OFF = (
    '<p class="sign"><b>&#9744; Repaired</b> <b>&#9744; Not found</b> '
    "<span>Date</span> <span>By</span></p>"
)


class Item(NamedTuple):
    site: SiteFeature
    case: str | None  # its number in an imported 311 list
    crop: bytes | None  # a JPEG
    failed_repairs_ms: list[int]
    notes: list[tuple[int, str]]  # each with its time: an old one may be about an earlier job


def write_work_order(
    items: Iterable[Item], count: int, map_url: str | None, target: BinaryIO
) -> None:
    day = utc_date(now_ms())
    summary = {0: "No site matches", 1: "1 site"}.get(count, f"{count} sites, most urgent first")
    heading = f"<header><h1>Work order</h1><p>{day} &middot; {summary}</p></header>"
    target.write(f"{_HEAD}<title>Work order {day}</title>\n<main>{heading}\n".encode())
    for number, item in enumerate(items, 1):
        target.write(_article(number, item, map_url).encode())
    target.write(b"</main>\n</html>\n")


def _article(number: int, item: Item, map_url: str | None) -> str:
    site, (lon, lat) = item.site["properties"], item.site["geometry"]["coordinates"]
    kind = (site["type_1"] or "damage").replace("_", " ").capitalize()
    position = f"{lat:.6f}, {lon:.6f}"
    place = f"https://www.openstreetmap.org/?mlat={lat}&mlon={lon}#map=19/{lat}/{lon}"
    links = [f'<a href="{escape(place)}">{position}</a>']
    if map_url:
        links.append(f'<a href="{escape(map_url)}/#site={site["id"]}">roadwatch map</a>')
    lines = [
        describe_damage(site),
        *(f"The repair of {utc_date(time_ms)} failed." for time_ms in item.failed_repairs_ms),
        *(f"Note of {utc_date(time_ms)}: {note}" for time_ms, note in item.notes),
    ]
    if item.case:
        lines.insert(0, f"311 case {item.case}")
    title = f"{number}. {kind}" + (f" at {site['address']}" if site["address"] else "")
    picture = ""
    if item.crop:
        source = f"data:image/jpeg;base64,{base64.b64encode(item.crop).decode()}"
        picture = f'<img alt="The damage at site {site["id"]}" src="{source}">'
    state = ", ".join(filter(None, [site["status"], site["work"]])).replace("_", " ")
    return (
        f"<article><div><h2>{escape(title)}</h2>"
        f"<p>Site {site['id']} ({state}) &middot; {' &middot; '.join(links)}</p>"
        f"{''.join(f'<p>{escape(line)}</p>' for line in lines)}{_SIGN_OFF}</div>"
        f"{picture}</article>\n"
    )

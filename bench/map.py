"""The map of 100,000 sites in Chromium, beside the same sites as GeoJSON in the same MapLibre."""

import json
import random
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from playwright.sync_api import Browser, sync_playwright

from bench.timing import data_folder, table
from roadwatch.local import open_town
from roadwatch.reports import DAMAGE_TYPES
from roadwatch.service import access
from roadwatch.settings import Settings
from roadwatch.store.tables.motion import segments
from roadwatch.store.tables.sites import sites
from tests.support.processes import ServerProcess
from tests.support.sites import segment_row, site_row

SITES, SEGMENTS, ROUNDS = 100_000, 40_000, 3
LAT, LON = 52.0, 4.0
# The third has nearly as many sites as are ever drawn one by one.
ZOOMS = {"whole city": 10.3, "district": 13, "most markers": 14.9, "street": 17}
LAYER, LAYER_ZOOMS = "layer=roughness&", (10.3, 13.3)
MAPLIBRE = Path(__file__).parents[1] / "web/node_modules/maplibre-gl/dist"

# As little as can draw them: plain circles, from only the properties that a marker needs.
PLAIN_PAGE = """<!doctype html><body style="margin: 0">
<div id="map" class="surface" style="width: 908px; height: 666px"></div><script type="module">
import { Map } from "./maplibre-gl.mjs";
const colour = ["step", ["get", "severity"], "green", 3, "gold", 4, "red"];
const style = {
  version: 8,
  sources: { sites: { type: "geojson", data: { type: "FeatureCollection", features: [] } } },
  layers: [{ id: "sites", type: "circle", source: "sites", paint: { "circle-color": colour } }],
};
const map = new Map({ container: "map", style, fadeDuration: 0 });
async function show() {
  const [zoom, lat, lon] = location.hash.slice(4).split(",").map(Number);
  map.getContainer().ariaBusy = "true";
  map.jumpTo({ zoom, center: [lon, lat] });
  if (lat) await map.getSource("sites").setData(new URL("sites.json", location).href);
  await map.once("idle");
  map.getContainer().ariaBusy = "false";
}
addEventListener("hashchange", show);
map.once("style.load", show);
</script>"""
# Goes to a view if given one, and gives the seconds until it is drawn.
DRAWN_AT = """view => new Promise((resolve) => {
  const begunMs = view ? performance.now() : 0;
  let hasBegun = !view;
  const check = () => {
    const state = document.querySelector(".surface")?.ariaBusy;
    hasBegun ||= state === "true";
    if (hasBegun && state === "false") resolve((performance.now() - begunMs) / 1000);
  };
  new MutationObserver(check).observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
  performance.clearResourceTimings();
  if (view) location.hash = view;
  check();
})"""
LOADED_KB = """() => {
  const data = performance.getEntriesByType("resource").filter(({ name }) => name.includes("/v1/"));
  return ["encodedBodySize", "decodedBodySize"].map((size) =>
    data.reduce((total, entry) => total + entry[size], 0) / 1000);
}"""


class Visit(NamedTuple):
    start_s: float  # from an empty cache to an empty map
    view_s: float
    sent_kb: float
    unzipped_kb: float


def fill_city(folder: Path) -> tuple[str, list[dict[str, Any]]]:
    """Gives a key, and the sites: they lie evenly over 24 by 24 km."""
    rng, town = random.Random(1), open_town(Settings(data=folder))

    def place() -> tuple[float, float]:
        return round(LAT + rng.uniform(-0.11, 0.11), 7), round(LON + rng.uniform(-0.18, 0.18), 7)

    rows = [
        site_row(
            *place(),
            type_1=rng.choice(DAMAGE_TYPES),
            status=rng.choice(["confirmed", "confirmed", "candidate", "repaired"]),
            severity=rng.randint(1, 5),
            probability=rng.random(),
            passes=rng.randrange(200),
        )
        for _ in range(SITES)
    ]
    roads = [
        segment_row(*place(), "roughness", {"grade": rng.choice(["good", "fair", "poor"])})
        for _ in range(SEGMENTS)
    ]
    with town.database.writing() as db:
        db.execute(sites.insert(), rows)
        db.execute(segments.insert(), roads)
    return access.add_key(town, "bench").key, rows


@contextmanager
def plain_server(folder: Path, rows: list[dict[str, Any]]) -> Iterator[str]:
    """The GeoJSON is a finished file, so the peer pays for no database."""
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row["lon"], row["lat"]]},
            "properties": {"id": id_} | {key: row[key] for key in ("type_1", "status", "severity")},
        }
        for id_, row in enumerate(rows)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    (folder / "sites.json").write_text(json.dumps(collection, separators=(",", ":")))
    (folder / "index.html").write_text(PLAIN_PAGE)
    (folder / "style.json").write_text('{"version": 8, "sources": {}, "layers": []}')
    for name in ("maplibre-gl.mjs", "maplibre-gl-worker.mjs"):
        shutil.copy(MAPLIBRE / name, folder)

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

        def end_headers(self) -> None:
            self.send_header("Access-Control-Allow-Origin", "*")
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def visit(browser: Browser, url: str, view: str) -> Visit:
    """Opens a page on the open sea, and then follows a link to the view."""
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        page.goto(f"{url}at=12,0,0")
        start_s = page.evaluate(DRAWN_AT, None)
        page.wait_for_load_state("networkidle")
        view_s = page.evaluate(DRAWN_AT, view)
        page.wait_for_timeout(500)  # for a list or a layer that comes after the sites
        return Visit(start_s, view_s, *page.evaluate(LOADED_KB))


def view_rows(browser: Browser, urls: tuple[str, str]) -> Iterator[dict[str, object]]:
    for name, zoom in ZOOMS.items():
        visits = defaultdict(list)
        for url in urls * ROUNDS:
            visits[url].append(visit(browser, url, f"at={zoom},{LAT},{LON}"))
        ours, plain = (Visit(*map(median, zip(*visits[url], strict=True))) for url in urls)
        yield {
            "view": name,
            "KB sent": ours.sent_kb,
            "unzipped": ours.unzipped_kb,
            "drawn, s": ours.view_s,
            "GeoJSON, s": plain.view_s,
            "times faster": plain.view_s / ours.view_s,
            "with the page's start": (plain.start_s + plain.view_s) / (ours.start_s + ours.view_s),
        }


def layer_rows(browser: Browser, ours: str) -> Iterator[dict[str, object]]:
    for zoom in LAYER_ZOOMS:
        *_, sent_kb, unzipped_kb = visit(browser, f"{ours}{LAYER}", f"{LAYER}at={zoom},{LAT},{LON}")
        yield {"with roughness, at zoom": zoom, "KB sent": sent_kb, "unzipped": unzipped_kb}


def main() -> None:
    data_folder()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        key, rows = fill_city(folder / "store")
        (folder / "plain").mkdir()
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--enable-unsafe-swiftshader", "--disable-background-networking"],
        )
        with (
            plain_server(folder / "plain", rows) as plain,
            # An empty basemap, since the peer has none either.
            ServerProcess(
                ROADWATCH_DATA=str(folder / "store"), ROADWATCH_BASEMAP=f"{plain}/style.json"
            ) as server,
        ):
            print(f"The GeoJSON is {(folder / 'plain/sites.json').stat().st_size / 1e6:.1f} MB.")
            ours = f"{server.url}/#key={key}&"
            visit(browser, ours, f"at=17,{LAT},{LON}")  # so that neither pays for a cold browser
            table(list(view_rows(browser, (ours, f"{plain}/#"))))
            table(list(layer_rows(browser, ours)))


if __name__ == "__main__":
    main()

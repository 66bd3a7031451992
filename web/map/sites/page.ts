/** The map page: joins the map, the lists beside it and a site's panel. */

import { el } from "../../shared/dom";
import type { Site } from "../../shared/sites";
import { apiBox } from "../canvas/boxes";
import { point, STREET_ZOOM } from "../canvas/canvas";
import { mapPane, type Pane } from "../canvas/pane";
import { keepFresh, latestOnly } from "../loading";
import { go, onChange, view } from "../navigation";
import { api } from "../session";
import { failure, type Page } from "../ui/parts";
import type { Box, Camera } from "../view";
import { sitePanel } from "./panel";
import { sidebar } from "./sidebar";
import { welcome } from "./welcome";

const REFRESH_S = 30;
const REFRESH_WHILE_EMPTY_S = 4;
const TOWN_ZOOM = 13;
const EDGE_PX = 80; // nearer the edge, a control may hide a site

export function sitesPage(): Page {
  const holder = el("section", { class: "map", "aria-label": "Map of sites" });
  const side = sidebar({ changed: refresh, pointAt });
  const panel = sitePanel({ changed: refresh, opened: reveal, rankOf: side.rankOf });
  const title = el("h1", { class: "unseen" }, "Road damage");
  const element = el("div", { class: "sites-page" }, title, side.element, panel.element, holder);
  let pane: Pane | null | undefined;
  let hasSites = false;
  let openSite: Site | null = null;
  // Where the camera was before it flew to a site. Until the user moves it, the list keeps to
  // that view, so that one can work down the ranking, and closing the site flies back.
  let cameFrom: Camera | null = null;
  let isOurMove = false;

  const findSites = latestOnly(
    async (signal, always: boolean) => {
      const extent = await api<{ count: number; bbox: Box | null }>("/v1/map/extent", { signal });
      const isPlaced = view().at !== null || view().site !== null;
      hasSites = extent.count > 0;
      side.cover(hasSites ? null : await welcome(signal));
      if (extent.bbox && (always || (hasSites && !isPlaced))) pane?.canvas.fit(extent.bbox, always);
      else if (extent.bbox && !isPlaced) moveQuietly(() => pane?.canvas.fit(extent.bbox as Box));
      else if (!view().at) await load();
    },
    (error) => side.cover(failure("The sites cannot be loaded", error, () => findSites(false))),
  );

  function load(): Promise<unknown> {
    if (!cameFrom) side.setBox(pane ? apiBox(pane.canvas.edges()) : null);
    return Promise.all([side.refresh(), pane?.refresh()]);
  }

  async function refresh(): Promise<void> {
    const isPlaced = hasSites || view().at !== null;
    await Promise.all([isPlaced && load(), panel.refresh()]);
    if (hasSites) return;
    // A search of the whole town is slow in a city, and needless if there are sites in view.
    hasSites = isPlaced && Boolean(pane?.canvas.count);
    if (hasSites) side.cover(null);
    else await findSites(false);
  }

  /** A move that the address does not record, so that the first sites still move the camera. */
  function moveQuietly(move: () => void): void {
    isOurMove = true;
    move();
    isOurMove = false;
  }

  function pointAt(site: Site | null): void {
    const sites = [openSite, site].filter((one) => one !== null);
    pane?.canvas.draw(
      "focus",
      sites.map((one) => point(one.geometry.coordinates)),
    );
  }

  function reveal(site: Site | null): void {
    openSite = site;
    pointAt(null);
    if (!pane) return;
    const { canvas } = pane;
    if (!site) {
      const back = cameFrom;
      cameFrom = null;
      if (back) canvas.moveTo(back, true);
      else if (!view().at) findSites(false);
      return;
    }
    const { x, y } = canvas.map.project(site.geometry.coordinates);
    const covered = Math.max(holder.getBoundingClientRect().right - panel.leftEdge(), 0);
    const within = (at: number, size: number) => at > EDGE_PX && at < size - EDGE_PX;
    const isInSight = within(x, holder.clientWidth - covered) && within(y, holder.clientHeight);
    const animate = view().at !== null;
    if (animate && isInSight && !canvas.grouped) return;
    if (animate) cameFrom ??= canvas.camera();
    const keepsZoom = animate && !canvas.grouped && covered > 0 && canvas.map.getZoom() > TOWN_ZOOM;
    const zoom = Math.max(canvas.map.getZoom(), keepsZoom ? 0 : STREET_ZOOM);
    const center = site.geometry.coordinates;
    canvas.map.easeTo({ center, zoom, offset: [-covered / 2, 0], animate }, { toSite: true });
  }

  function start(): void {
    pane = mapPane(holder, () => findSites(true));
    const canvas = pane?.canvas;
    const { at } = view();
    if (at) canvas?.moveTo(at);
    canvas?.map.on("moveend", (event) => {
      if (element.hidden) return;
      // A change of size also ends in this event, with nothing moved.
      const hasMoved = String(canvas.camera()) !== String(camera);
      camera = canvas.camera();
      if (hasMoved && !("toSite" in event)) cameFrom = null;
      if (hasMoved && !isOurMove) go({ at: camera });
      load();
    });
    let camera = canvas?.camera();
    onChange(["at"], ({ fromAddress }) => {
      const { at } = view();
      if (fromAddress && at) canvas?.moveTo(at);
      else if (fromAddress) findSites(false);
    });
    // Only after the first load, or on a slow link each refresh would cancel the one before.
    const everyS = () => (hasSites ? REFRESH_S : REFRESH_WHILE_EMPTY_S);
    refresh().then(() => keepFresh(element, everyS, refresh));
  }

  function shown(): void {
    if (pane === undefined) start();
    else {
      if (!view().at) findSites(false);
      refresh();
    }
  }

  return { element, shown };
}

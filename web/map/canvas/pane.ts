/** The map with its controls, legend and notices. It loads whatever its view shows. */

import { type LngLat, type MapMouseEvent, Popup } from "maplibre-gl";
import { el, fill } from "../../shared/dom";
import { changeDetector, latestOnly } from "../loading";
import { go, onChange, view } from "../navigation";
import { api, session } from "../session";
import { iconButton } from "../ui/parts";
import { FILTERS, LAYERS, siteQuery } from "../view";
import { causeOf, label } from "../words";
import { addBasemap } from "./basemap";
import { apiBox } from "./boxes";
import { Canvas, type MapSites } from "./canvas";
import { legend } from "./legend";
import { overlayPainter } from "./overlay";
import { describe, type Segment } from "./roads";
import { LOWEST_LAYER, OURS } from "./style";

const MARGIN = 0.1; // of the view, on each side, so that a short drag finds its sites there
const NO_BASEMAP = "The basemap cannot be loaded. The sites are still shown.";

export interface Pane {
  canvas: Canvas;
  refresh(): Promise<unknown>;
}

/** Null, with the reason in `holder`, where the browser cannot draw a map. */
export function mapPane(holder: HTMLElement, showAll: () => void): Pane | null {
  const surface = el("div", { class: "surface", "aria-busy": "true" });
  fill(holder, surface);
  let canvas: Canvas;
  try {
    canvas = new Canvas(surface);
  } catch {
    const reason =
      "This browser has WebGL switched off, so it cannot draw the map. The lists still work.";
    fill(holder, el("p", { class: "no-map" }, reason));
    return null;
  }
  const { map } = canvas;
  const key = el("div", { class: "key" });
  const roomy = matchMedia("(min-width: 1000px) and (min-height: 620px)");
  const box = el("details", { class: "legend floating" }, el("summary", {}, "Legend"), key);
  const fitLegend = () => Object.assign(box, { open: roomy.matches });
  roomy.addEventListener("change", fitLegend);
  const notices = { sites: el("p"), overlay: el("p"), basemap: el("p") };
  holder.append(
    el(
      "div",
      { class: "map-top" },
      session.operator && layerChooser(),
      el("div", { class: "notices", role: "status" }, ...Object.values(notices)),
    ),
    el(
      "div",
      { class: "zoomers floating" },
      iconButton("plus", "Zoom in", () => map.zoomIn()),
      iconButton("minus", "Zoom out", () => map.zoomOut()),
      iconButton("fit", "Show all sites", showAll),
    ),
    fitLegend(),
  );

  let hasBasemap = session.config.basemap !== null;
  const [sitesChanged, legendChanged] = [changeDetector(), changeDetector()];
  const paintOverlay = overlayPainter(canvas);
  const popup = new Popup({ closeButton: false, className: "road-facts" });

  function showLegend(): void {
    const shown = [session.operator ? view().layer : "none", canvas.grouped] as const;
    if (legendChanged(shown)) fill(key, ...legend(...shown, session.operator !== null));
  }

  const loadSites = latestOnly(
    async (signal) => {
      surface.ariaBusy = "true";
      const query = new URLSearchParams(siteQuery(view(), apiBox(canvas.edges(), MARGIN)));
      const sites = await api<MapSites>(`/v1/map/sites?${query}`, { signal });
      notices.sites.textContent = "";
      if (sitesChanged([sites, map.getZoom()])) await canvas.drawSites(sites);
      showLegend();
      map.triggerRepaint();
      await map.once("idle");
      if (!signal.aborted) surface.ariaBusy = "false";
    },
    (error) => {
      notices.sites.textContent = `The map may be out of date. ${causeOf(error)}`;
      surface.ariaBusy = "false";
    },
  );

  const loadOverlay = latestOnly(
    async (signal) => {
      if (!session.operator) return;
      const overlay = view().layer === "none" && !hasBasemap ? "streets" : view().layer;
      notices.overlay.textContent = await paintOverlay(overlay, signal);
    },
    (error) => {
      const { layer } = view();
      fill(notices.overlay, layer !== "none" && `The ${layer} cannot be loaded. ${causeOf(error)}`);
      for (const source of ["roads", "cells"] as const) canvas.draw(source, []);
    },
  );

  function basemapFailed(): void {
    if (!hasBasemap) return;
    [hasBasemap, notices.basemap.textContent] = [false, NO_BASEMAP];
    loadOverlay();
  }

  const showRoad = latestOnly(
    async (signal, segment: string, at: LngLat) => {
      popup.setLngLat(at).setText("Loading…").addTo(map);
      const road = await api<{ properties: Segment }>(`/v1/ogc/collections/${segment}`, { signal });
      popup.setText(describe(road.properties));
    },
    (error) => popup.setText(causeOf(error)),
  );

  function clicked({ point, lngLat }: MapMouseEvent): void {
    const [found, road] = [canvas.featureAt(point, "sites"), canvas.featureAt(point, "roads")];
    if (found?.properties.site) go({ site: found.properties.site });
    else if (found) map.easeTo({ center: lngLat, zoom: map.getZoom() + 2 });
    else if (road?.properties.segment) showRoad(road.properties.segment, lngLat);
    else go({ site: null });
  }

  map.on("click", clicked);
  map.on("error", (event) => {
    if ("sourceId" in event && !String(event.sourceId).startsWith(OURS)) basemapFailed();
    else console.warn(event.error);
  });
  map.on("sourcedata", ({ sourceId, tile }) => {
    if (hasBasemap || !tile || sourceId.startsWith(OURS)) return;
    [hasBasemap, notices.basemap.textContent] = [true, ""];
    loadOverlay();
  });
  const { basemap } = session.config;
  if (basemap) canvas.ready.then(() => addBasemap(map, basemap, LOWEST_LAYER)).catch(basemapFailed);
  onChange(FILTERS, () => loadSites());
  onChange(["layer"], () => {
    popup.remove();
    showLegend();
    loadOverlay();
  });
  showLegend();
  return { canvas, refresh: () => Promise.all([loadSites(), loadOverlay()]) };
}

function layerChooser(): HTMLElement {
  const choices = LAYERS.map((layer) => {
    const radio = el("input", { type: "radio", name: "layer", onchange: () => go({ layer }) });
    const update = () => Object.assign(radio, { checked: view().layer === layer });
    onChange(["layer"], update);
    return el("label", {}, update(), layer === "none" ? "Sites only" : label(layer));
  });
  return el(
    "div",
    { class: "segmented floating", role: "radiogroup", "aria-label": "Layer" },
    ...choices,
  );
}

/** The layer under the sites: roughness, pavement or coverage. */

import { onThisHost } from "../../shared/api";
import type { FeaturePage } from "../../shared/sites";
import { api } from "../session";
import type { Box, Layer } from "../view";
import { apiBox, gapsBetween, holds } from "./boxes";
import type { Canvas } from "./canvas";
import { describe, PLAIN_ROAD, pavementStroke, roughnessStroke, type Segment } from "./roads";

/** "streets" draws the roads that phones have driven, where there is no basemap to show any. */
export type Overlay = Layer | "streets";

type Road = GeoJSON.Feature<GeoJSON.LineString, Segment>;

interface Drawing {
  roads?: GeoJSON.Feature[];
  cells?: GeoJSON.Feature[];
  /** Why the layer is empty, or shows only a part. */
  remark?: string;
  partial?: boolean;
}

const MARGIN = 0.25;
const FRESH_MS = 25_000;
const PAGE_SIZE = 2500;
const MOST_PAGES = 6; // 1,500 km of road

/** Gives a function that draws an overlay for the current view, and says what it lacks. */
export function overlayPainter(canvas: Canvas) {
  let drawn: { overlay: Overlay; edges: Box; atMs: number; remark: string } | null = null;

  return async (overlay: Overlay, signal: AbortSignal): Promise<string> => {
    const edges = canvas.edges();
    const isFresh = drawn?.overlay === overlay && Date.now() - drawn.atMs < FRESH_MS;
    if (drawn && isFresh && holds(drawn.edges, edges)) return drawn.remark;
    drawn = null;
    const drawing = await load(overlay, apiBox(edges, MARGIN), signal);
    const { roads = [], cells = [], remark = "", partial } = drawing;
    if (!partial) drawn = { overlay, edges: apiBox(edges, MARGIN), atMs: Date.now(), remark };
    await Promise.all([canvas.draw("roads", roads), canvas.draw("cells", cells)]);
    return remark;
  };
}

async function load(overlay: Overlay, box: Box, signal: AbortSignal): Promise<Drawing> {
  if (overlay === "none") return {};
  if (overlay === "streets") return streets(box, signal);
  if (overlay === "coverage") {
    const [driven, { roads }] = await Promise.all([coverage(box, signal), streets(box, signal)]);
    return { ...driven, roads };
  }
  const { found, partial } = await segments(overlay, box, MOST_PAGES, signal);
  const stroke = overlay === "roughness" ? roughnessStroke : pavementStroke;
  const roads = found.map((road) => ({
    ...road,
    properties: { kerb: "#ffffff", ...stroke(road.properties), facts: describe(road.properties) },
  }));
  if (partial) return { roads, partial, remark: `Only part of the ${overlay} is drawn. Zoom in.` };
  return { roads, remark: roads.length ? "" : `No ${overlay} has been measured here.` };
}

async function streets(box: Box, signal: AbortSignal): Promise<Drawing> {
  const { found, partial } = await segments("roughness", box, 1, signal);
  return partial
    ? { partial }
    : { roads: found.map((road) => ({ ...road, properties: PLAIN_ROAD })) };
}

async function segments(collection: string, box: Box, mostPages: number, signal: AbortSignal) {
  const found: Road[] = [];
  let url = `/v1/ogc/collections/${collection}/items?bbox=${box}&limit=${PAGE_SIZE}`;
  for (let pages = 0; url && pages < mostPages; pages++) {
    const page = await api<FeaturePage<Road>>(url, { signal });
    const next = page.links.find((link) => link.rel === "next");
    found.push(...page.features);
    url = next ? onThisHost(next.href) : "";
  }
  return { found, partial: url !== "" };
}

async function coverage(box: Box, signal: AbortSignal): Promise<Drawing> {
  const url = `/v1/map/coverage?bbox=${box}`;
  const reply = await api<{ cells: [...Box, number][]; complete: boolean }>(url, { signal });
  if (!reply.complete) return { partial: true, remark: "Zoom in to see the coverage." };
  const driven = reply.cells.map((cell) => cell.slice(0, 4) as Box);
  return {
    cells: [
      ...driven.map((cell, at) => rectangle(cell, reply.cells[at]?.[4] ?? 0)),
      ...gapsBetween(driven).map((gap) => rectangle(gap, 0)),
    ],
  };
}

function rectangle([west, south, east, north]: Box, passes: number): GeoJSON.Feature {
  const ring = [west, east, east, west, west].map((lon, at) => [lon, at & 2 ? north : south]);
  return {
    type: "Feature",
    geometry: { type: "Polygon", coordinates: [ring] },
    properties: { passes },
  };
}

/** The layer under the sites: roughness, pavement or coverage. */

import { api } from "../session";
import type { Box, Layer } from "../view";
import { apiBox, gapsBetween, holds } from "./boxes";
import type { Canvas, Position } from "./canvas";
import { type Look, PLAIN_ROAD, pavementStroke, roughnessStroke, type Stroke } from "./roads";

/** "streets" draws the roads that phones have driven, where there is no basemap to show any. */
export type Overlay = Layer | "streets";

interface MapRoads {
  lines: [id: number, path: Position[], Look][];
  squares: [Box, Look][];
}

interface Drawing {
  roads?: GeoJSON.Feature[];
  cells?: GeoJSON.Feature[];
  /** Why the layer is empty, or lacks detail. */
  remark?: string;
  /** Whether a closer view would show more. */
  partial?: boolean;
}

const MARGIN = 0.25;
const FRESH_MS = 25_000;
const SUMMARISED = "Each square shows what most of its road is like. Zoom in for the streets.";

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
  if (overlay === "streets") return roadsIn("roughness", box, () => PLAIN_ROAD, signal);
  if (overlay === "coverage") {
    const [driven, streets] = await Promise.all([
      coverage(box, signal),
      load("streets", box, signal),
    ]);
    return { ...driven, roads: streets.roads, partial: driven.partial || streets.partial };
  }
  const stroke = overlay === "roughness" ? roughnessStroke : pavementStroke;
  const drawing = await roadsIn(overlay, box, stroke, signal);
  if (drawing.partial) return { ...drawing, remark: SUMMARISED };
  return drawing.roads?.length ? drawing : { remark: `No ${overlay} has been measured here.` };
}

async function roadsIn(
  layer: Layer,
  box: Box,
  stroke: (look: Look) => Stroke,
  signal: AbortSignal,
): Promise<Drawing> {
  const url = `/v1/map/roads?layer=${layer}&bbox=${box}`;
  const { lines, squares } = await api<MapRoads>(url, { signal });
  return {
    roads: lines.map(([id, coordinates, look]) => ({
      type: "Feature",
      geometry: { type: "LineString", coordinates },
      properties: {
        kerb: "#ffffff",
        ...stroke(look),
        segment: stroke(look) === PLAIN_ROAD ? null : `${layer}/items/${id}`,
      },
    })),
    cells: squares.map(([square, look]) => rectangle(square, stroke(look))),
    partial: squares.length > 0,
  };
}

async function coverage(box: Box, signal: AbortSignal): Promise<Drawing> {
  const url = `/v1/map/coverage?bbox=${box}`;
  const reply = await api<{ cells: [...Box, number][]; complete: boolean }>(url, { signal });
  if (!reply.complete) return { partial: true, remark: "Zoom in to see the coverage." };
  const driven = reply.cells.map((cell) => cell.slice(0, 4) as Box);
  return {
    cells: [
      ...driven.map((cell, at) => rectangle(cell, { passes: reply.cells[at]?.[4] })),
      ...gapsBetween(driven).map((gap) => rectangle(gap, { passes: 0 })),
    ],
  };
}

function rectangle([west, south, east, north]: Box, properties: object): GeoJSON.Feature {
  const ring = [west, east, east, west, west].map((lon, at) => [lon, at & 2 ? north : south]);
  return {
    type: "Feature",
    geometry: { type: "Polygon", coordinates: [ring] },
    properties,
  };
}

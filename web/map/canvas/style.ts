/** Our own sources and layers. Their names share a prefix, so that no basemap's can clash. */

import type { ExpressionSpecification, StyleSpecification } from "maplibre-gl";

export const OURS = "roadwatch-";
export const LOWEST_LAYER = `${OURS}never-driven`;
export const DRIVEN_COLOUR = "#3f86e0";
export const NOTHING: GeoJSON.FeatureCollection = { type: "FeatureCollection", features: [] };

const SOURCES = ["cells", "roads", "focus", "sites"] as const;
export type SourceName = (typeof SOURCES)[number];

const roadWidth = (extra: number): ExpressionSpecification => [
  "interpolate",
  ["exponential", 1.5],
  ["zoom"],
  11,
  ["*", 0.5, ["+", ["get", "width"], extra]],
  14,
  ["+", ["get", "width"], extra],
  19,
  ["+", ["*", 4, ["get", "width"]], extra],
];
const ROUND = { "line-cap": "round", "line-join": "round" } as const;

export const STYLE: StyleSpecification = {
  version: 8,
  transition: { duration: 0 },
  sources: Object.fromEntries(
    SOURCES.map((name) => [OURS + name, { type: "geojson", data: NOTHING, tolerance: 0.1 }]),
  ),
  layers: [
    {
      id: LOWEST_LAYER,
      source: `${OURS}cells`,
      type: "fill",
      filter: ["==", ["get", "passes"], 0],
      paint: { "fill-pattern": "hatch", "fill-antialias": false },
    },
    {
      id: `${OURS}driven`,
      source: `${OURS}cells`,
      type: "fill",
      filter: [">", ["coalesce", ["get", "passes"], 0], 0],
      paint: {
        "fill-color": DRIVEN_COLOUR,
        "fill-opacity": ["step", ["get", "passes"], 0.1, 5, 0.22, 25, 0.36],
        "fill-antialias": false,
      },
    },
    {
      id: `${OURS}squares`,
      source: `${OURS}cells`,
      type: "fill",
      filter: ["has", "colour"],
      paint: { "fill-color": ["get", "colour"], "fill-opacity": 0.7, "fill-antialias": false },
    },
    {
      id: `${OURS}kerbs`,
      source: `${OURS}roads`,
      type: "line",
      layout: ROUND,
      paint: { "line-color": ["get", "kerb"], "line-width": roadWidth(2) },
    },
    {
      id: `${OURS}roads`,
      source: `${OURS}roads`,
      type: "line",
      layout: { ...ROUND, "line-sort-key": ["get", "width"] },
      paint: { "line-color": ["get", "colour"], "line-width": roadWidth(0) },
    },
    {
      id: `${OURS}focus`,
      source: `${OURS}focus`,
      type: "circle",
      paint: {
        "circle-radius": 23,
        "circle-color": "#2160c4",
        "circle-opacity": 0.14,
        "circle-stroke-color": "#2160c4",
        "circle-stroke-width": 2,
      },
    },
    {
      id: `${OURS}sites`,
      source: `${OURS}sites`,
      type: "symbol",
      layout: {
        "icon-image": ["get", "picture"],
        "icon-size": [
          "interpolate",
          ["linear"],
          ["zoom"],
          10,
          ["case", ["has", "site"], 0.55, 1],
          15,
          1,
        ],
        "icon-allow-overlap": true,
        "icon-ignore-placement": true,
        "symbol-sort-key": ["get", "order"],
      },
    },
  ],
};

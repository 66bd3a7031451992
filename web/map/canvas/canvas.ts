/** The MapLibre map: its camera, and the sites on it. */

import {
  type GeoJSONSource,
  Map as MapLibre,
  type Point,
  ScaleControl,
  setWorkerUrl,
} from "maplibre-gl";
import workerUrl from "maplibre-gl/dist/maplibre-gl-worker.mjs?url";
import type { DamageType, Status, Work } from "../../shared/sites";
import type { Box, Camera } from "../view";
import { drawGroup, mergeNearby, total } from "./groups";
import { drawMarker, nameOf, newSheet, SCALE } from "./markers";
import { OURS, type SourceName, STYLE } from "./style";

export type Position = [lon: number, lat: number];

export interface MapSites {
  count: number;
  markers: [number, number, number, DamageType | null, Status, number | null, Work | null][];
  groups: [lon: number, lat: number, counts: number[]][];
}

export const STREET_ZOOM = 16.5;
const TAP_PX = 6;
const [LEGEND_PX, LAYER_CHOOSER_PX] = [260, 36]; // what floats over the map
const ON_TOP: Status[] = ["dismissed", "repaired", "candidate", "confirmed"];

export class Canvas {
  readonly map: MapLibre;
  readonly ready: Promise<unknown>;
  /** Whether rings stand in for the sites. */
  grouped = false;
  /** Of the sites that are drawn. */
  count = 0;
  private pictures = new Set<string>();
  private filled = new Set<SourceName>();

  /** Throws where the browser has no WebGL. */
  constructor(container: HTMLElement) {
    setWorkerUrl(workerUrl);
    this.map = new MapLibre({
      container,
      style: STYLE,
      center: [0, 25],
      zoom: 1,
      maxZoom: 20,
      maxPitch: 0,
      dragRotate: false,
      fadeDuration: 0,
      attributionControl: { compact: false },
    });
    this.map.touchZoomRotate.disableRotation();
    this.map.keyboard.disableRotation();
    this.map.addControl(new ScaleControl(), "bottom-right");
    this.ready = this.map.once("style.load").then(() => this.addPicture("hatch", drawHatch));
    this.map.on("mousemove", ({ point }) => {
      const isOver =
        this.featureAt(point, "sites") ?? this.featureAt(point, "roads")?.properties.segment;
      this.map.getCanvas().style.cursor = isOver ? "pointer" : "";
    });
  }

  camera(): Camera {
    const { lat, lng } = this.map.getCenter().wrap();
    return [Number(this.map.getZoom().toFixed(2)), Number(lat.toFixed(6)), Number(lng.toFixed(6))];
  }

  /** The edges of the view. They may run past the date line. */
  edges(): Box {
    return this.map.getBounds().toArray().flat() as Box;
  }

  moveTo([zoom, lat, lon]: Camera, animate = false): void {
    this.map.easeTo({ zoom, center: [lon, lat], animate });
  }

  fit(box: Box, animate = false): void {
    const { clientWidth, clientHeight } = this.map.getContainer();
    const edge = Math.min(clientWidth, clientHeight) / 12;
    const left = clientWidth > 3 * LEGEND_PX ? LEGEND_PX : edge;
    const padding = { top: edge + LAYER_CHOOSER_PX, right: edge, bottom: edge, left };
    this.map.fitBounds(box, { padding, maxZoom: STREET_ZOOM, animate, linear: true });
  }

  featureAt({ x, y }: Point, layer: SourceName) {
    if (!this.map.getLayer(OURS + layer)) return undefined;
    const layers = [OURS + layer];
    const near = (reach: number) =>
      this.map.queryRenderedFeatures(
        [
          [x - reach, y - reach],
          [x + reach, y + reach],
        ],
        { layers },
      );
    if (layer !== "sites") return near(TAP_PX)[0];
    // A marker's picture is wider than its shape, so the top one may not be the one pointed at.
    const away = (feature: GeoJSON.Feature) => {
      const centre = this.map.project((feature.geometry as GeoJSON.Point).coordinates as Position);
      return Math.hypot(centre.x - x, centre.y - y);
    };
    return near(1).sort((a, b) => away(a) - away(b))[0];
  }

  async draw(source: SourceName, features: GeoJSON.Feature[]): Promise<void> {
    await this.ready;
    if (features.length) this.filled.add(source);
    else if (!this.filled.delete(source)) return; // even nothing would cost a frame
    const found = this.map.getSource<GeoJSONSource>(OURS + source);
    await found?.setData({ type: "FeatureCollection", features });
  }

  async drawSites({ count, markers, groups }: MapSites): Promise<void> {
    await this.ready;
    const used = new Set<string>();
    const picture = (kind: string, paint: () => CanvasRenderingContext2D) => {
      const name = OURS + kind;
      if (!used.has(name)) this.addPicture(name, paint);
      used.add(name);
      return name;
    };
    const singles = markers.map(([site, lon, lat, type_1, status, severity, work]) => {
      const look = { type_1, status, severity, work };
      return point([lon, lat], {
        site,
        picture: picture(nameOf(look), () => drawMarker(look)),
        order: 10 * ON_TOP.indexOf(status) + (severity ?? 0),
      });
    });
    const onScreen = groups.map(([lon, lat, counts]) => {
      const turns = Math.round((this.map.getCenter().lng - lon) / 360);
      const { x, y } = this.map.project([lon + 360 * turns, lat]);
      return { x, y, counts };
    });
    const rings = mergeNearby(onScreen).map(({ x, y, counts }) =>
      point(this.map.unproject([x, y]).wrap().toArray(), {
        picture: picture(counts.join(), () => drawGroup(counts)),
        order: total(counts),
      }),
    );
    for (const name of this.pictures) if (!used.has(name)) this.map.removeImage(name);
    [this.pictures, this.grouped, this.count] = [used, rings.length > 0, count];
    await this.draw("sites", [...singles, ...rings]);
  }

  private addPicture(name: string, paint: () => CanvasRenderingContext2D): void {
    if (this.map.hasImage(name)) return;
    const pen = paint();
    const pixels = pen.getImageData(0, 0, pen.canvas.width, pen.canvas.height);
    this.map.addImage(name, pixels, { pixelRatio: SCALE });
  }
}

export function point(coordinates: Position, properties: object = {}): GeoJSON.Feature {
  return { type: "Feature", geometry: { type: "Point", coordinates }, properties };
}

function drawHatch(): CanvasRenderingContext2D {
  const pen = newSheet(8);
  pen.strokeStyle = "#5a667566";
  pen.stroke(new Path2D("M-8 8 8-8M-8 0l8-8M0 8l8-8"));
  return pen;
}

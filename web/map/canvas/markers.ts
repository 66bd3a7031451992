/** Draws a site. The map, the lists and the legend all show these same pictures. */

import { el } from "../../shared/dom";
import type { DamageType, Status, Work } from "../../shared/sites";
import { isOpen } from "../view";

/** For no severity, then 1 to 5, then a site that is closed. */
export const COLOURS = [
  "#7b8794",
  "#17703c",
  "#8cbf3f",
  "#f5c531",
  "#ee7d28",
  "#a3121b",
  "#a9c3e3",
];
export const INK = "#17222e";
export const SCALE = Math.max(2, Math.ceil(globalThis.devicePixelRatio ?? 1));

const SIZE = 40;
const BLUE = "#2160c4";
const SLATE = "#5b84b8";
const PROMINENCE = { confirmed: 1, candidate: 0.88, repaired: 0.78, dismissed: 0.78 };
const DARK_SEVERITIES = [0, 1, 5];

const drawn = new Map<string, string>();

export interface Look {
  type_1: DamageType | null;
  status: Status;
  severity: number | null;
  work: Work | null;
}

/** A context whose origin is the centre of a square of `size` CSS pixels. */
export function newSheet(size: number): CanvasRenderingContext2D {
  const canvas = el("canvas", { width: size * SCALE, height: size * SCALE });
  const pen = canvas.getContext("2d", { willReadFrequently: true }) as CanvasRenderingContext2D;
  pen.setTransform(SCALE, 0, 0, SCALE, canvas.width / 2, canvas.height / 2);
  return Object.assign(pen, { textAlign: "center", lineJoin: "round", lineCap: "round" });
}

export function write(pen: CanvasRenderingContext2D, text: string, size: number, colour: string) {
  pen.font = `700 ${size}px "Inter Variable", sans-serif`;
  pen.fillStyle = colour;
  pen.fillText(text, 0, size * 0.36);
}

/** The shape is the type, the colour and the digit are the severity, the fill is the status. */
export function drawMarker(look: Look): CanvasRenderingContext2D {
  const pen = newSheet(SIZE);
  const shape = new Path2D(outline(look.type_1));
  const severity = look.severity ?? 0;
  const colour = COLOURS[severity] as string;
  const paint = (fill: string, stroke: string, width: number) => {
    Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
    pen.fill(shape);
    pen.stroke(shape);
  };
  const sign = (path: string, stroke: string) => {
    Object.assign(pen, { strokeStyle: stroke, lineWidth: 2 }).stroke(new Path2D(path));
  };

  pen.scale(PROMINENCE[look.status], PROMINENCE[look.status]);
  paint("#fff", "#fff", 4.5);
  if (look.status === "confirmed") {
    paint(colour, "#17222e70", 1);
    if (severity) write(pen, `${severity}`, 12, DARK_SEVERITIES.includes(severity) ? "#fff" : INK);
  } else if (look.status === "candidate") {
    paint("#fff", colour, 2.4);
    write(pen, severity ? `${severity}` : "?", 12, INK);
  } else if (look.status === "repaired") {
    const verified = look.work === null;
    paint(verified ? SLATE : "#e4edfa", SLATE, 1.6);
    sign("M-4 .5l3 3 5.2-6", verified ? "#fff" : BLUE);
  } else {
    paint("#e6e9ed", "#9aa4af", 1.4);
    sign("M-3-3l6 6M3-3l-6 6", "#66727f");
  }
  if (look.work === "scheduled") drawClock(pen);
  return pen;
}

/** For beside text that says the same. */
export function markerPicture(look: Look): HTMLElement {
  return keptPicture(nameOf(look), () => drawMarker(look));
}

/** The same for all sites that look alike, so that each picture is drawn once. */
export function nameOf({ type_1, status, severity, work }: Look): string {
  return [type_1?.split("_").at(-1), status, isOpen(status) && severity, work].join();
}

/** An image, since the browser would give each of a long list's canvases a layer of its own. */
export function keptPicture(name: string, draw: () => CanvasRenderingContext2D): HTMLElement {
  if (!drawn.has(name)) drawn.set(name, draw().canvas.toDataURL());
  return el("img", { class: "marker", alt: "", src: drawn.get(name) });
}

function outline(type: DamageType | null): string {
  if (type === "pothole") {
    const corners = Array.from({ length: 10 }, (_, at) => {
      const [reach, angle] = [at % 2 ? 8.6 : 16, (at * Math.PI) / 5];
      return `${reach * Math.sin(angle)} ${-reach * Math.cos(angle)}`;
    });
    return `M${corners.join("L")}z`;
  }
  if (type === "bump") return "M0-15 13.5 8.5h-27z";
  return type ? "M-10-10h20v20h-20z" : "M-11 0a11 11 0 0 0 22 0 11 11 0 0 0-22 0z";
}

function drawClock(pen: CanvasRenderingContext2D): void {
  Object.assign(pen, { fillStyle: BLUE, strokeStyle: "#fff", lineWidth: 1.4 });
  pen.arc(11.5, -11.5, 6.2, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
  pen.stroke(new Path2D("M11.5-14.5v3l2.2 1.4"));
}

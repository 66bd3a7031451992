/** Many sites at once, as a ring whose arcs are their severities. */

import { COLOURS, INK, newSheet, write } from "./markers";

/** `counts` follows the order of COLOURS. */
export interface Group {
  x: number;
  y: number;
  counts: number[];
}

const APART_PX = 64;
const WORST_FIRST = [5, 4, 3, 2, 1, 0, 6];
const SHORT = new Intl.NumberFormat("en", { notation: "compact" });

export const total = (counts: number[]) => counts.reduce((sum, count) => sum + count, 0);

/** The server's squares are smaller than a ring, so each joins the nearest larger one in reach. */
export function mergeNearby(groups: Group[]): Group[] {
  const merged: Group[] = [];
  for (const group of groups.toSorted((a, b) => total(b.counts) - total(a.counts))) {
    let [nearest, reach]: [Group | null, number] = [null, APART_PX];
    for (const other of merged) {
      const distance = Math.hypot(other.x - group.x, other.y - group.y);
      if (distance < reach) [nearest, reach] = [other, distance];
    }
    if (!nearest) merged.push({ ...group });
    else nearest.counts = nearest.counts.map((count, at) => count + (group.counts[at] ?? 0));
  }
  return merged;
}

export function drawGroup(counts: number[]): CanvasRenderingContext2D {
  const sites = total(counts);
  const radius = Math.min(11 + 3.4 * Math.log10(sites), 26);
  const pen = newSheet(2 * Math.ceil(radius + 5));
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#17222e26", lineCap: "butt" });
  pen.arc(0, 0, radius + 3.5, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
  let angle = -Math.PI / 2;
  for (const grade of WORST_FIRST) {
    const sweep = (2 * Math.PI * (counts[grade] ?? 0)) / sites;
    Object.assign(pen, { strokeStyle: COLOURS[grade], lineWidth: 4.5 }).beginPath();
    pen.arc(0, 0, radius, angle, angle + sweep);
    pen.stroke();
    angle += sweep;
  }
  write(pen, SHORT.format(sites), 11.5, INK);
  return pen;
}

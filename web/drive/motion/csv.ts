/** Writes roadwatch's plain recording format. Each fix and each label is a row of its own. */

import type { Fix } from "../road/track";
import type { Sample } from "./stream";

const MOTION = ["ax", "ay", "az", "gx", "gy", "gz"];
const POSITION = ["lat", "lon", "speed_mps", "accuracy_m", "heading_deg", "altitude_m"];
export const HEADER = ["time", ...MOTION, ...POSITION];

export type Cell = number | string | null | undefined;

export function rounded(value: number, digits: number): number {
  return Number(value.toFixed(digits));
}

export function sampleCells({ timeS, values }: Sample): Cell[] {
  return [rounded(timeS, 4), ...values.map((value) => rounded(value, 4))];
}

export function fixCells(fix: Fix): Cell[] {
  const rest = [fix.speedMps, fix.accuracyM, fix.headingDeg, fix.altitudeM];
  return [
    rounded(fix.timeS, 4),
    ...MOTION.map(() => null),
    rounded(fix.lat, 7),
    rounded(fix.lon, 7),
    ...rest.map((value) => (value == null ? null : rounded(value, 2))),
  ];
}

/** One line of `width` cells. No cell ever holds a user's text, so none needs quoting. */
export function line(cells: Cell[], width = cells.length): string {
  return `${Array.from({ length: width }, (_, index) => cells[index] ?? "").join(",")}\n`;
}

export function recordingCsv(samples: Sample[], fixes: Fix[]): string {
  const rows = [...samples.map(sampleCells), ...fixes.map(fixCells)];
  rows.sort((a, b) => Number(a[0]) - Number(b[0]));
  return [HEADER, ...rows].map((cells) => line(cells, HEADER.length)).join("");
}

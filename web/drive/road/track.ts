/** Where the phone was between its fixes. The rules are those of roadwatch/motion/track.py. */

import { bearingDeg, distanceM, type Place, wrapped } from "./geo";

export interface Fix extends Place {
  timeS: number;
  accuracyM: number;
  speedMps: number | null;
  headingDeg: number | null;
  altitudeM?: number | null;
}

export const MAX_GAP_S = 10; // across a longer one, the vehicle may have turned or stopped
export const WORST_ACCURACY_M = 100; // worse is a cell tower's guess
export const STANDING_MPS = 1;
export const FASTEST_MPS = 70;
const EDGE_S = 1; // a fix stands for this long beside a gap
const WORST_ACCURACY_FOR_SPEED_M = 30;

/** Many browsers give no speed or heading, so they are worked out from the fix before. */
export function withMovement(fix: Fix, before: Fix | null): Fix {
  if (!before) return fix;
  const elapsedS = fix.timeS - before.timeS;
  const speedMps = distanceM(before, fix) / elapsedS;
  const sharp = Math.max(fix.accuracyM, before.accuracyM) <= WORST_ACCURACY_FOR_SPEED_M;
  if (!(sharp && elapsedS > 0 && elapsedS <= MAX_GAP_S && speedMps <= FASTEST_MPS)) return fix;
  return {
    ...fix,
    speedMps: fix.speedMps ?? speedMps,
    headingDeg: fix.headingDeg ?? (speedMps > STANDING_MPS ? bearingDeg(before, fix) : null),
  };
}

export function speedAt(fixes: readonly Fix[], timeS: number): number | null {
  return between(fixes, timeS, "speedMps");
}

export function fixAt(fixes: readonly Fix[], timeS: number): Fix | null {
  const [lat, lon] = [between(fixes, timeS, "lat"), between(fixes, timeS, "lon")];
  if (lat === null || lon === null) return null;
  const heading = between(fixes, timeS, "headingDeg");
  return {
    timeS,
    lat,
    lon: wrapped(lon),
    accuracyM: between(fixes, timeS, "accuracyM") ?? WORST_ACCURACY_M,
    speedMps: speedAt(fixes, timeS),
    headingDeg: heading === null ? null : (heading + 360) % 360,
  };
}

type Measure = "lat" | "lon" | "accuracyM" | "speedMps" | "headingDeg";

function between(fixes: readonly Fix[], timeS: number, measure: Measure): number | null {
  const before = fixes.findLast((fix) => fix.timeS <= timeS && fix[measure] !== null);
  const after = fixes.find((fix) => fix.timeS > timeS && fix[measure] !== null);
  if (before && after && after.timeS - before.timeS <= MAX_GAP_S) {
    const [from, to] = [Number(before[measure]), Number(after[measure])];
    const change = measure === "lon" || measure === "headingDeg" ? wrapped(to - from) : to - from;
    return from + (change * (timeS - before.timeS)) / (after.timeS - before.timeS);
  }
  const near = [before, after].find((fix) => fix && Math.abs(fix.timeS - timeS) <= EDGE_S);
  return near?.[measure] ?? null;
}

/** For the unit tests: a phone's storage, and drives on a flat town. Import it first. */

import "fake-indexeddb/auto";
import { vi } from "vitest";
import { moved, RADIANS } from "./road/geo";
import type { Fix } from "./road/track";

const kept = new Map<string, string>();
vi.stubGlobal("localStorage", { getItem: kept.get.bind(kept), setItem: kept.set.bind(kept) });

export const at = (eastM: number, northM: number) => moved({ lat: 47.5, lon: 19 }, eastM, northM);

/** A fix each second, from the middle of the town, with these headings. */
export function driven(headingsDeg: number[], speedMps = 10): Fix[] {
  let place = at(0, 0);
  return headingsDeg.map((headingDeg, timeS) => {
    const fix = { ...place, timeS, accuracyM: 4, speedMps, headingDeg };
    const angle = headingDeg * RADIANS;
    place = moved(place, speedMps * Math.sin(angle), speedMps * Math.cos(angle));
    return fix;
  });
}

export const towards = (headingDeg: number, seconds: number): number[] =>
  Array(seconds).fill(headingDeg);

/** Numbers from 0 to 1, the same on each run. */
export function seeded(seed: number): () => number {
  let state = seed * 7919 + 104_729;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

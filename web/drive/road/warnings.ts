/** Decides when to warn of damage ahead. */

import type { DamageType } from "../../shared/sites";
import { METRES_PER_DEGREE, offsetM, type Place, RADIANS, wrapped } from "./geo";
import type { Fix } from "./track";

export interface Hazard extends Place {
  id: number;
  type: DamageType;
  /** The way that those who hit it were going. Null where both ways hit it. */
  headingDeg: number | null;
}

export interface Warning {
  hazard: Hazard;
  aheadM: number;
  /** True on the one fix of a pass at which the driver is first told. */
  fresh: boolean;
}

// Five seconds, and half a second each for a fix's lag and the wait for the next fix.
const LEAD_S = 6;
const LEAST_LEAD_M = 25;
const SLOWEST_MPS = 2; // below this a heading is noise
export const ROUGHEST_FIX_M = 50;
// The corridor widens with distance, for bends and for the heading's own error.
const HALF_WIDTH_M = 10;
const WIDENING = 0.12;
const MAX_TURN_DEG = 60;
const PASSED_M = 40; // this far behind or aside, the next approach is a new pass

export class Lookout {
  #told = new Map<number, Hazard>();

  /** The hazards that the driver is closing on, nearest first. */
  see(fix: Fix, hazards: readonly Hazard[]): Warning[] {
    const { speedMps, headingDeg } = fix;
    if (headingDeg === null || (speedMps ?? 0) < SLOWEST_MPS || fix.accuracyM > ROUGHEST_FIX_M) {
      return [];
    }
    const leadM = Math.max(LEAST_LEAD_M, LEAD_S * (speedMps ?? 0));
    const [sin, cos] = [Math.sin(headingDeg * RADIANS), Math.cos(headingDeg * RADIANS)];
    const locate = (hazard: Hazard) => {
      const [east, north] = offsetM(fix, hazard);
      return { aheadM: east * sin + north * cos, asideM: Math.abs(east * cos - north * sin) };
    };

    const warnings: Warning[] = [];
    for (const hazard of this.#told.values()) {
      const { aheadM, asideM } = locate(hazard);
      const gone = aheadM < -PASSED_M || asideM > PASSED_M + Math.max(aheadM, 0);
      if (gone) this.#told.delete(hazard.id);
      else if (aheadM > 0 && asideM <= HALF_WIDTH_M + aheadM / 2) {
        warnings.push({ hazard, aheadM, fresh: false });
      }
    }
    const reachDeg = (leadM * 1.1 + HALF_WIDTH_M) / METRES_PER_DEGREE;
    for (const hazard of hazards) {
      if (Math.abs(hazard.lat - fix.lat) > reachDeg || this.#told.has(hazard.id)) continue;
      const { aheadM, asideM } = locate(hazard);
      const inPath = aheadM > 0 && aheadM <= leadM && asideM <= HALF_WIDTH_M + WIDENING * aheadM;
      const turnDeg = Math.abs(wrapped((hazard.headingDeg ?? headingDeg) - headingDeg));
      if (!inPath || turnDeg > MAX_TURN_DEG) continue;
      this.#told.set(hazard.id, hazard);
      warnings.push({ hazard, aheadM, fresh: true });
    }
    return warnings.sort((a, b) => a.aheadM - b.aheadM);
  }

  /** Those that the driver was told of on this pass, and so may steer round. */
  get told(): Hazard[] {
    return [...this.#told.values()];
  }
}

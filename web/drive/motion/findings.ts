/** Places what the motion model found, as roadwatch/motion/analysis.py and roughness.py do. */

import type { Place } from "../road/geo";
import { type Fix, fixAt, speedAt } from "../road/track";
import { type Chunk, FRAME, GRID_HZ, timeAt } from "./stream";

const TYPES = ["pothole", "bump"] as const;
const EVENT_COLUMNS = 4;
const FRAME_S = FRAME / GRID_HZ;
const STRETCH_M = 100;
const LEAST_MEASURED_M = 50;
const LEAST_IRI = 0.001; // less is a sensor that has stopped
const PATH_POINTS = 6;

export interface MotionOutputs {
  events: Float32Array;
  iri: Float32Array;
}

export interface Jolt {
  timeS: number;
  type: (typeof TYPES)[number];
  confidence: number;
  peakMps2: number;
  fix: Fix | null;
}

export interface Stretch {
  timeS: number;
  durationS: number;
  lengthM: number;
  iri: number;
  /** Null where some of it was driven with no fix. */
  path: Place[] | null;
}

export function joltsIn(chunk: Chunk, { events }: MotionOutputs): Jolt[] {
  const jolts: Jolt[] = [];
  for (let row = 0; row < events.length; row += EVENT_COLUMNS) {
    const [index = -1, type, confidence = 0, peakMps2 = 0] = events.subarray(row);
    if (index < chunk.coreFirst || index >= chunk.coreEnd) continue;
    const timeS = timeAt(chunk, index);
    const fix = fixAt(chunk.fixes, timeS);
    jolts.push({ timeS, type: TYPES[type ? 1 : 0], confidence, peakMps2, fix });
  }
  return jolts;
}

/** Gathers the roughness of each tenth of a second into stretches of 100 m. */
export class Stretches {
  #open: Gathered | null = null;

  add(chunk: Chunk, { iri }: MotionOutputs): Stretch[] {
    const closed: Gathered[] = [];
    // A chunk that the model never saw leaves a hole, which no stretch may span.
    const fromS = timeAt(chunk, chunk.coreFirst);
    if (this.#open && Math.abs(fromS - this.#open.endS) > FRAME_S) this.#open = null;
    for (let index = chunk.coreFirst; index < chunk.coreEnd; index += FRAME) {
      const [timeS, value] = [timeAt(chunk, index), iri[index / FRAME] ?? -1];
      const speedMps = speedAt(chunk.fixes, timeS);
      const stepM = (speedMps ?? 0) * FRAME_S;
      this.#open ??= { timeS, endS: timeS, lengthM: 0, measuredM: 0, total: 0, marks: [] };
      const open = this.#open;
      if (stepM) open.marks.push({ alongM: open.lengthM, place: fixAt(chunk.fixes, timeS) });
      open.endS = timeS + FRAME_S;
      open.lengthM += stepM;
      open.measuredM += value >= LEAST_IRI ? stepM : 0;
      open.total += value >= LEAST_IRI ? stepM * value : 0;
      // With no speed, the distance driven is unknown, so no stretch spans such a time.
      const ends = speedMps === null || (chunk.endsRun && index + FRAME >= chunk.coreEnd);
      if (open.lengthM >= STRETCH_M || ends) {
        const place = fixAt(chunk.fixes, open.endS) ?? open.marks.at(-1)?.place ?? null;
        open.marks.push({ alongM: open.lengthM, place });
        closed.push(open);
        this.#open = null;
      }
    }
    return closed.filter((each) => each.measuredM >= LEAST_MEASURED_M).map(stretchOf);
  }
}

interface Gathered {
  timeS: number;
  endS: number;
  lengthM: number;
  measuredM: number;
  total: number;
  marks: { alongM: number; place: Place | null }[];
}

function stretchOf({ timeS, endS, lengthM, measuredM, total, marks }: Gathered): Stretch {
  // Points at even distances, so that a wait at the lights does not bunch them.
  const path = Array.from({ length: PATH_POINTS }, (_, point) => {
    const alongM = lengthM * (point / (PATH_POINTS - 1));
    return marks.find((mark) => mark.alongM >= alongM)?.place ?? null;
  });
  const placed = path.every((place) => place !== null);
  return {
    timeS,
    durationS: endS - timeS,
    lengthM,
    iri: total / measuredM,
    path: placed ? path : null,
  };
}

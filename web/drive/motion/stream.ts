/** Cuts live samples into what the motion model takes, as roadwatch/motion/stream.py does. */

import { type Fix, speedAt } from "../road/track";

export const GRID_HZ = 100;
export const FRAME = 10; // grid samples for each roughness value
export const CHANNELS = 7;
const MARGIN = 12 * GRID_HZ; // no output depends on a sample further away
const CORE = 10 * GRID_HZ;
const MAX_GAP_S = 1;
const SLOWEST_HZ = 4;
const WAIT_FOR_FIX_S = 2; // the speed at a moment needs the fix after it

export interface Sample {
  timeS: number;
  /** Acceleration with gravity in m/s2, then rotation in rad/s, each about x, y and z. */
  values: number[];
}

/** One run of the model. Only what it finds between `coreFirst` and `coreEnd` counts. */
export interface Chunk {
  startS: number;
  /** [samples, CHANNELS] at GRID_HZ from `startS`. */
  grid: Float32Array;
  coreFirst: number;
  coreEnd: number;
  rateHz: number;
  endsRun: boolean;
  /** What the grid was made from. The first sample is at `startS`, so that it makes the same. */
  samples: Sample[];
  fixes: Fix[];
}

export function timeAt(chunk: Chunk, index: number): number {
  return chunk.startS + index / GRID_HZ;
}

export class MotionStream {
  #samples: Sample[] = [];
  #runStartS = 0;
  #done = 0; // grid samples of this run that have been in a core

  constructor(
    private readonly fixes: () => readonly Fix[],
    private readonly onChunk: (chunk: Chunk) => void,
  ) {}

  /** From when on nothing has been handed over yet. */
  get pendingFromS(): number {
    return this.#samples.length ? this.#timeAt(this.#done) : Number.POSITIVE_INFINITY;
  }

  add(sample: Sample): void {
    const stepS = sample.timeS - (this.#samples.at(-1)?.timeS ?? Number.NEGATIVE_INFINITY);
    if (Math.abs(stepS) > MAX_GAP_S) {
      this.endRun();
      this.#runStartS = sample.timeS;
    } else if (stepS <= 0) return;
    this.#samples.push(sample);
    const last = this.#done + CORE + MARGIN;
    if (sample.timeS >= this.#timeAt(last) + WAIT_FOR_FIX_S) this.#cut(last - MARGIN, last);
  }

  /** Ends the run if the sensor has fallen silent. */
  tick(nowS: number): void {
    const latestS = this.#samples.at(-1)?.timeS ?? nowS;
    if (nowS - latestS > MAX_GAP_S + WAIT_FOR_FIX_S) this.endRun();
  }

  endRun(): void {
    const latest = this.#samples.at(-1);
    if (!latest) return;
    // The allowance is for Unix times, which a float holds only to a microsecond.
    const count = Math.floor((latest.timeS - this.#runStartS) * GRID_HZ + 1e-3) + 1;
    const length = count - (count % FRAME);
    if (length >= GRID_HZ) this.#cut(length, length);
    this.#samples = [];
    this.#done = 0;
  }

  #timeAt(index: number): number {
    return this.#runStartS + index / GRID_HZ;
  }

  #cut(coreEnd: number, last: number): void {
    const first = Math.max(this.#done - MARGIN, 0);
    const startS = this.#timeAt(first);
    const behind = this.#samples.findLastIndex((sample) => sample.timeS <= startS);
    this.#samples.splice(0, Math.max(behind, 0));
    const fixes = [...this.fixes()];
    const grid = resample(this.#samples, fixes, startS, last - first);
    const opening = { timeS: startS, values: [...grid.subarray(0, CHANNELS - 1)] };
    const chunk: Chunk = {
      startS,
      grid,
      coreFirst: this.#done - first,
      coreEnd: coreEnd - first,
      rateHz: medianRate(this.#samples),
      endsRun: coreEnd === last,
      samples: [opening, ...this.#samples.slice(1)],
      fixes,
    };
    this.#done = coreEnd;
    if (chunk.rateHz >= SLOWEST_HZ) this.onChunk(chunk);
  }
}

function resample(samples: Sample[], fixes: Fix[], startS: number, length: number): Float32Array {
  const grid = new Float32Array(length * CHANNELS);
  let [next, speedMps] = [1, -1];
  for (let index = 0; index < length; index++) {
    const timeS = startS + index / GRID_HZ;
    while (next < samples.length - 1 && (samples[next] as Sample).timeS < timeS) next++;
    const [before, after] = [samples[next - 1], samples[next]] as [Sample, Sample];
    const share = Math.min((timeS - before.timeS) / (after.timeS - before.timeS), 1);
    before.values.forEach((value, channel) => {
      grid[index * CHANNELS + channel] = value + share * (Number(after.values[channel]) - value);
    });
    if (index % FRAME === 0) speedMps = speedAt(fixes, timeS) ?? -1;
    grid[index * CHANNELS + CHANNELS - 1] = speedMps;
  }
  return grid;
}

function medianRate(samples: Sample[]): number {
  const steps = Float64Array.from(
    samples.slice(1),
    (sample, index) => sample.timeS - (samples[index] as Sample).timeS,
  ).sort();
  return 1 / Number(steps[steps.length >> 1]);
}

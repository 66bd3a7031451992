import { expect, test } from "vitest";
import { type Fix, fixAt } from "../road/track";
import { CHANNELS, type Chunk, MotionStream, timeAt } from "./stream";
import vectors from "./vectors.json";

const MEASURES = ["timeS", "lat", "lon", "speedMps", "headingDeg", "accuracyM"] as const;
const fixes = vectors.fixes.map(
  (row) => Object.fromEntries(MEASURES.map((name, at) => [name, row[at]])) as unknown as Fix,
);

function chunksOf(rows: number[][]): Chunk[] {
  const chunks: Chunk[] = [];
  const stream = new MotionStream(
    () => fixes,
    (chunk) => chunks.push(chunk),
  );
  for (const [timeS = 0, ...values] of rows) stream.add({ timeS, values });
  stream.endRun();
  return chunks;
}

const near = (digits: number) => (value: number | null) => value && expect.closeTo(value, digits);

test("samples are cut and resampled as in Python", () => {
  const found = chunksOf(vectors.samples).map(({ startS, grid }) => ({
    start_s: startS,
    length: grid.length / CHANNELS,
    every_37th_row: Array.from({ length: Math.ceil(grid.length / CHANNELS / 37) }, (_, row) =>
      [...grid.subarray(37 * row * CHANNELS).subarray(0, CHANNELS)].map(near(3)),
    ),
  }));
  expect(vectors.runs).toEqual(found);
});

test("places between fixes are as in Python", () => {
  for (const [timeS, ...expected] of vectors.places) {
    const fix = fixAt(fixes, Number(timeS));
    expect(MEASURES.slice(1).map((name) => fix?.[name] ?? null)).toEqual(expected.map(near(6)));
  }
});

test("each moment of a long run is in the core of exactly one chunk, with its margins", () => {
  const rows = Array.from({ length: 95 * 60 + 1 }, (_, at) => [at / 60, 0, 0, 9.8, 0, 0, 0]);
  let reachedS = 0;
  for (const chunk of chunksOf(rows)) {
    expect(timeAt(chunk, chunk.coreFirst)).toBeCloseTo(reachedS);
    expect(chunk.startS).toBeCloseTo(Math.max(reachedS - 12, 0));
    reachedS = timeAt(chunk, chunk.coreEnd);
    expect(timeAt(chunk, chunk.grid.length / CHANNELS)).toBeCloseTo(Math.min(reachedS + 12, 95));
  }
  expect(reachedS).toBeCloseTo(95);
});

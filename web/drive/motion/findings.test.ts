import { expect, test } from "vitest";
import type { Fix } from "../road/track";
import { Stretches } from "./findings";
import { CHANNELS, FRAME, MotionStream } from "./stream";

const DEGREES_PER_M = 1 / 111_195;

/** A minute north at 10 m/s, with a fix at each of `seconds`. */
function stretchesOf(seconds: number[], iri: number) {
  const fixes: Fix[] = seconds.map((timeS) => {
    const lat = 10 * timeS * DEGREES_PER_M;
    return { timeS, lat, lon: 4, speedMps: 10, headingDeg: 0, accuracyM: 5 };
  });
  const stretches = new Stretches();
  const found: ReturnType<Stretches["add"]> = [];
  const stream = new MotionStream(
    () => fixes,
    (chunk) => {
      const frames = new Float32Array(chunk.grid.length / CHANNELS / FRAME).fill(iri);
      found.push(...stretches.add(chunk, { events: new Float32Array(), iri: frames }));
    },
  );
  for (let at = 0; at <= 60 * 60; at++)
    stream.add({ timeS: at / 60, values: [0, 0, 9.8, 0, 0, 0] });
  stream.endRun();
  return found;
}

const MINUTE = Array.from({ length: 61 }, (_, second) => second);

test("no stretch spans a time without GPS", () => {
  const found = stretchesOf(
    MINUTE.filter((second) => second < 16 || second > 40),
    3,
  );
  expect(found).toHaveLength(4);
  for (const { path, lengthM } of found) {
    const northM = (Number(path?.at(-1)?.lat) - Number(path?.[0]?.lat)) / DEGREES_PER_M;
    expect(Math.abs(northM - lengthM)).toBeLessThan(25);
  }
});

test("a sensor that has stopped is no perfect road", () => {
  expect(stretchesOf(MINUTE, 3)).toHaveLength(6);
  expect(stretchesOf(MINUTE, 0)).toEqual([]);
});

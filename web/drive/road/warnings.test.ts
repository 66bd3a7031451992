import { expect, test } from "vitest";
import { at, driven, seeded, towards } from "../testing";
import { moved } from "./geo";
import type { Fix } from "./track";
import { type Hazard, Lookout } from "./warnings";

function hole(eastM: number, northM: number, headingDeg: number | null = null): Hazard {
  return { id: 1, type: "pothole", headingDeg, ...at(eastM, northM) };
}

/** The seconds at which the driver is told. */
function toldS(fixes: Fix[], hazard: Hazard): number[] {
  const lookout = new Lookout();
  const isTold = (fix: Fix) => lookout.see(fix, [hazard]).some(({ fresh }) => fresh);
  return fixes.filter(isTold).map(({ timeS }) => timeS);
}

test.each([5, 14, 33])("at %i m/s the one warning comes five to six seconds before", (speedMps) => {
  expect(toldS(driven(towards(0, 60), speedMps), hole(0, 30.5 * speedMps))).toEqual([25]);
});

test.each([
  ["behind", hole(0, -15)],
  ["in the next street", hole(40, 305)],
  ["that only oncoming traffic hits", hole(3, 305, 180)],
  ["that only crossing traffic hits", hole(0, 305, 90)],
])("there is no warning of a hole %s", (_, hazard) => {
  expect(toldS(driven(towards(0, 60)), hazard)).toEqual([]);
});

test("the way back is a new pass, and driving away is not", () => {
  const thereAndBack = driven([...towards(0, 50), ...towards(180, 50)]);
  expect(toldS(thereAndBack, hole(0, 305))).toEqual([25, 64]);
  expect(toldS(thereAndBack, hole(0, 305, 0))).toEqual([25]);
});

test("a wait at the lights, with a wandering heading, does not repeat the warning", () => {
  const fixes = driven(towards(0, 60));
  const waiting = [90, 180, 270].map((headingDeg) => ({ ...fixes[27], speedMps: 0.4, headingDeg }));
  expect(toldS(fixes.toSpliced(28, 0, ...(waiting as Fix[])), hole(0, 305))).toEqual([25]);
});

test("with a phone's errors of position and heading, each pass still has one warning", () => {
  for (let seed = 1; seed <= 200; seed++) {
    const random = seeded(seed);
    const error = (most: number) => most * (2 * random() - 1);
    const fixes = driven(towards(0, 60)).map((fix) => ({
      ...fix,
      ...moved(fix, error(6), error(6)),
      headingDeg: (360 + error(6)) % 360,
    }));
    const [first, ...again] = toldS(fixes, hole(error(4), 305, 0));
    expect(again).toEqual([]);
    expect(30.5 - Number(first)).toBeGreaterThan(3);
  }
});

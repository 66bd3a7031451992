import { beforeEach, expect, test } from "vitest";
import "../testing";
import { distanceM, type Place } from "../road/geo";
import { extended, TRIP_END_M } from "../road/privacy";
import type { Fix } from "../road/track";
import { outbox } from "../server/outbox";
import { shift, zones } from "../storage/settings";
import { driven, seeded, towards } from "../testing";
import { Hold } from "./hold";
import { fixItem, reportItem, type Sensor } from "./items";

type Batch = Record<"reports" | "track", (Place & { time: string })[]> & { sensors: Sensor[] };

beforeEach(async () => {
  [zones.value, shift.value] = [[], [60, -70]];
  await outbox.discard(() => true);
});

/** Drives with a report at each fix and a reload each 90 s, and gives what reached the outbox. */
async function sent(fixes: Fix[], sensorsAt = (_: Fix): Sensor[] => ["motion"]): Promise<Batch[]> {
  let hold = new Hold();
  for (const fix of fixes) {
    hold.course = extended(hold.course, fix);
    hold.add(fixItem(fix, sensorsAt(fix), []), reportItem(fix, "motion", "pothole", 0.9));
    if (fix.timeS % 30 === 0) await hold.release();
    if (fix.timeS % 90 === 0) hold = (await Hold.leftOver())[0] as Hold;
  }
  await hold.close();
  expect(await Hold.leftOver()).toEqual([]);
  const unzipped = (body: Blob) => body.stream().pipeThrough(new DecompressionStream("gzip"));
  return Promise.all(outbox.parcels.value.map(({ body }) => new Response(unzipped(body)).json()));
}

test.each([1, 2, 3])("winding trip %i gives away neither its start nor a zone", async (seed) => {
  const random = seeded(seed);
  const legs = Array.from({ length: 6 }, () => towards(170 * random(), 40));
  const fixes = driven(legs.flat(), 15);
  const [start, school, end] = [0, 110, -1].map((at) => fixes.at(at)) as [Fix, Fix, Fix];
  zones.value = [{ ...school, name: "School", radiusM: TRIP_END_M }];
  const batches = await sent(fixes);
  const places = batches.flatMap(({ reports, track }) => [...reports, ...track]);
  for (const secret of [start, school, end]) {
    expect(Math.min(...places.map((place) => distanceM(place, secret)))).toBeGreaterThan(300);
  }
  const isOpen = (fix: Fix) => [start, school, end].every((it) => distanceM(it, fix) > 510);
  const times = batches.flatMap(({ reports }) => reports.map(({ time }) => Date.parse(time)));
  expect(new Set(times).size).toBe(times.length);
  expect(times).toEqual(expect.arrayContaining(fixes.filter(isOpen).map((it) => it.timeS * 1000)));
  // A line drawn through a batch's track must not cross what was hidden.
  for (const { track } of batches) {
    expect(track.every((fix, at) => distanceM(fix, track[at - 1] ?? fix) < 16)).toBe(true);
  }
});

test("a short trip sends nothing", async () => {
  expect(await sent(driven(towards(0, 55)))).toEqual([]);
});

test("a batch's track is all watched by the sensors that it names", async () => {
  const isFilmed = (timeS: number) => timeS >= 70;
  const batches = await sent(driven(towards(0, 150)), ({ timeS }) =>
    isFilmed(timeS) ? ["vision"] : [],
  );
  for (const { track, sensors } of batches) {
    const filmed = track.slice(1).map(({ time }) => isFilmed(Date.parse(time) / 1000));
    expect(filmed).not.toContain(!sensors.length);
  }
  expect(new Set(batches.map(({ sensors }) => `${sensors}`))).toEqual(new Set(["", "vision"]));
});

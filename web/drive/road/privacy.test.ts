import { expect, test } from "vitest";
import { at, driven, towards } from "../testing";
import { distanceM, moved, parsePlace } from "./geo";
import { beginsNewTrip, type Course, cloak, extended, randomShift } from "./privacy";
import { squaresNear } from "./squares";
import type { Fix } from "./track";

test("a cloak covers its secret and has another centre", () => {
  const secret = { ...at(0, 0), radiusM: 300 };
  const circle = cloak(secret, randomShift());
  expect(distanceM(circle, secret)).toBeGreaterThan(0);
  expect(distanceM(circle, secret) + secret.radiusM).toBeLessThan(circle.radiusM + 0.1);
});

test("a long stop, a long silence or a jump ends a trip, and a red light does not", () => {
  const course = driven(towards(0, 100)).reduce<Course | null>(extended, null) as Course;
  const later = (seconds: number): Fix => ({ ...course.last, timeS: course.last.timeS + seconds });
  expect(beginsNewTrip(course, later(90))).toBe(false);
  expect(beginsNewTrip(course, later(301))).toBe(true);
  expect(beginsNewTrip(extended(course, later(290)), later(310))).toBe(true);
  expect(beginsNewTrip(course, { ...later(1), ...at(5000, 0) })).toBe(true);
});

test("a stray fix does not start a long stop afresh", () => {
  const course = driven(towards(0, 100)).reduce<Course | null>(extended, null) as Course;
  const stray = { ...moved(course.last, 60, 0), accuracyM: 65, timeS: course.last.timeS + 240 };
  const back = { ...course.last, timeS: course.last.timeS + 245 };
  const waiting = [{ ...course.last, ...stray }, back].reduce(extended, course);
  expect(beginsNewTrip(waiting, { ...back, timeS: back.timeS + 60 })).toBe(true);
});

test("a place is read as map apps copy it", () => {
  for (const text of ["47.5, -19.04", " (47.5,-19.04) ", "47.5 -19.04"]) {
    expect(parsePlace(text)).toEqual({ lat: 47.5, lon: -19.04 });
  }
  expect(["", "Home", "95, 19", "47,5 19,04"].map(parsePlace)).toEqual([null, null, null, null]);
});

test("neighbours ask for the same squares, even across the date line", () => {
  expect(squaresNear(at(100, 100))).toEqual(squaresNear(at(200, 200)));
  const wests = squaresNear({ lat: 0.025, lon: 179.999 }).map((box) => box.split(",")[0]);
  expect(new Set(wests)).toEqual(new Set(["179.95", "-180"]));
});

import { expect, test } from "vitest";
import { bars } from "./chart";

test("a day with no passes keeps its place", () => {
  const found = bars([
    { day: "2026-01-01", hits: 2, misses: 0 },
    { day: "2026-01-03", hits: 1, misses: 4 },
  ]);
  expect(found.slice(-3).map(({ hits }) => hits)).toEqual([2, 0, 1]);
});

test("years fit in a few dozen bars, and every pass is counted once", () => {
  const days = Array.from({ length: 1000 }, (_, at) => ({
    day: new Date(Date.UTC(2024, 0, at + 1)).toISOString().slice(0, 10),
    hits: 1,
    misses: 0,
  }));
  expect(bars(days).length).toBeLessThanOrEqual(45);
  expect(bars(days).reduce((sum, { hits }) => sum + hits, 0)).toBe(1000);
});

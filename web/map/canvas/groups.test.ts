import { expect, test } from "vitest";
import { mergeNearby, total } from "./groups";

test("merging loses no site and leaves no two rings touching", () => {
  const squares = Array.from({ length: 900 }, (_, at) => ({
    x: (at % 30) * 23,
    y: Math.floor(at / 30) * 31,
    counts: [at % 7, 1, 0, 0, 0, at % 3, 0],
  }));
  const sites = (groups: typeof squares) => total(groups.flatMap(({ counts }) => counts));
  const rings = mergeNearby(squares);
  expect(sites(rings)).toBe(sites(squares));
  const apart = rings.flatMap((a, at) =>
    rings.slice(0, at).map((b) => Math.hypot(a.x - b.x, a.y - b.y)),
  );
  expect(Math.min(...apart)).toBeGreaterThan(60);
});

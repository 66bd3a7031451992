import { expect, test } from "vitest";
import type { Box } from "../view";
import { apiBox, gapsBetween, holds } from "./boxes";

test("a view across the date line has its west greater than its east", () => {
  expect(apiBox([179, -17, 181, -16])).toEqual([179, -17, -179, -16]);
});

test("a view wider than the globe is the globe", () => {
  expect(apiBox([-300, -85, 200, 85], 0.1)).toEqual([-180, -90, 180, 90]);
});

test("every place is either driven or a gap, and never both", () => {
  const cells: Box[] = [
    [3, 1, 4, 2],
    [0, 0, 1, 1],
    [1, 0, 2, 1],
    [4, 0, 5, 1],
    [2, 4, 3, 5],
  ];
  const all = [...cells, ...gapsBetween(cells)];
  for (let lon = -1.5; lon < 7; lon++) {
    for (let lat = -1.5; lat < 7; lat++) {
      expect(all.filter((box) => holds(box, [lon, lat, lon, lat]))).toHaveLength(1);
    }
  }
  expect(gapsBetween([])).toEqual([[-180, -90, 180, 90]]);
});

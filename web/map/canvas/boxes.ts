import type { Box } from "../view";

/** A view's edges, which may run past the date line, as the API takes them. */
export function apiBox([west, south, east, north]: Box, margin = 0): Box {
  const [wider, taller] = [(east - west) * margin, (north - south) * margin];
  const isWhole = east - west + 2 * wider >= 360;
  const wrap = (lon: number) => ((((lon + 180) % 360) + 360) % 360) - 180;
  const edges = [
    isWhole ? -180 : wrap(west - wider),
    Math.max(south - taller, -90),
    isWhole ? 180 : wrap(east + wider),
    Math.min(north + taller, 90),
  ];
  return edges.map((edge) => Number(edge.toFixed(6))) as Box;
}

export function holds(outer: Box, inner: Box): boolean {
  const [west, south, east, north] = outer;
  return west <= inner[0] && south <= inner[1] && east >= inner[2] && north >= inner[3];
}

/** All of the globe that is not in `cells`, which lie in rows of equal latitude. */
export function gapsBetween(cells: Box[]): Box[] {
  const gaps: Box[] = [];
  // The row that is being walked, and how far east it has been covered.
  let [south, north, reached] = [-90, -90, 180];
  const gapUpTo = (lon: number) => reached < lon && gaps.push([reached, south, lon, north]);
  for (const cell of cells.toSorted((a, b) => a[1] - b[1] || a[0] - b[0])) {
    if (cell[1] !== south) {
      gapUpTo(180);
      if (north < cell[1]) gaps.push([-180, north, 180, cell[1]]);
      [south, north, reached] = [cell[1], cell[3], -180];
    }
    gapUpTo(cell[0]);
    reached = cell[2];
  }
  gapUpTo(180);
  return [...gaps, [-180, north, 180, 90]];
}

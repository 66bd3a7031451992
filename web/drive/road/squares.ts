/** A fixed grid, by which a large town's warnings are fetched. */

import { moved, type Place } from "./geo";

const PER_DEGREE = 20; // a square is 5.6 km from south to north
const REACH_M = 3000; // more than a phone drives between a fix and the sending of it
const AROUND = 360 * PER_DEGREE;

/** The `bbox` of each square within reach of a place. */
export function squaresNear(place: Place): string[] {
  const centre = { lat: Math.max(-85, Math.min(85, place.lat)), lon: place.lon };
  const [least, most] = [moved(centre, -REACH_M, -REACH_M), moved(centre, REACH_M, REACH_M)];
  const column = (lon: number) => Math.floor((lon + 180) * PER_DEGREE) % AROUND;
  const squares = [];
  for (let x = column(least.lon); x !== (column(most.lon) + 1) % AROUND; x = (x + 1) % AROUND) {
    for (let y = Math.floor(least.lat * PER_DEGREE); y <= most.lat * PER_DEGREE; y++) {
      const west = x - AROUND / 2;
      squares.push([west, y, west + 1, y + 1].map((edge) => edge / PER_DEGREE).join(","));
    }
  }
  return squares;
}

/** Flat-earth geometry, good to a part in a thousand across a town. */

export interface Place {
  lat: number;
  lon: number;
}

export const METRES_PER_DEGREE = 111_195;
export const RADIANS = Math.PI / 180;

/** An angle in degrees, brought between -180 and 180. */
export function wrapped(degrees: number): number {
  return degrees - 360 * Math.round(degrees / 360);
}

export function offsetM(from: Place, to: Place): [east: number, north: number] {
  const shrink = Math.cos(((from.lat + to.lat) / 2) * RADIANS);
  const east = wrapped(to.lon - from.lon) * shrink;
  return [east * METRES_PER_DEGREE, (to.lat - from.lat) * METRES_PER_DEGREE];
}

export function distanceM(from: Place, to: Place): number {
  return Math.hypot(...offsetM(from, to));
}

export function bearingDeg(from: Place, to: Place): number {
  return (Math.atan2(...offsetM(from, to)) / RADIANS + 360) % 360;
}

export function moved(from: Place, eastM: number, northM: number): Place {
  const eastDeg = eastM / METRES_PER_DEGREE / Math.cos(from.lat * RADIANS);
  return { lat: from.lat + northM / METRES_PER_DEGREE, lon: wrapped(from.lon + eastDeg) };
}

/** Reads "47.4979, 19.0402", as map apps copy a place. */
export function parsePlace(text: string): Place | null {
  const found = /^\(?(-?\d+(?:\.\d+)?)\s*[,; ]\s*(-?\d+(?:\.\d+)?)\)?$/.exec(text.trim());
  const [lat, lon] = [Number(found?.[1]), Number(found?.[2])];
  return Math.abs(lat) <= 90 && Math.abs(lon) <= 180 ? { lat, lon } : null;
}

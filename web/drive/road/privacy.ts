/** Which places stay on the phone, and where one trip ends and the next begins. */

import { distanceM, moved, type Place } from "./geo";
import { FASTEST_MPS, type Fix } from "./track";

export const TRIP_END_M = 300;
export const MAX_SHIFT_M = 100;
const LONG_STOP_S = 300;
const STOP_RADIUS_M = 50;
const JUMP_M = 100;

export interface Circle extends Place {
  radiusM: number;
}

export interface Zone extends Circle {
  name: string;
}

/**
 * The phone's secret. Tracks stop at a hidden circle's edge, so a few trips give its centre away.
 * The centre is therefore moved, and by the same amount each time: a new shift for each trip
 * would average out.
 */
export type Shift = [eastM: number, northM: number];

export function randomShift(): Shift {
  const [turn = 0, area = 0] = crypto.getRandomValues(new Uint32Array(2));
  const [angle, lengthM] = [
    (turn / 2 ** 32) * 2 * Math.PI,
    Math.sqrt(area / 2 ** 32) * MAX_SHIFT_M,
  ];
  return [lengthM * Math.sin(angle), lengthM * Math.cos(angle)];
}

/** A circle that covers `secret`, with another centre. */
export function cloak(secret: Circle, shift: Shift): Circle {
  return { ...moved(secret, ...shift), radiusM: secret.radiusM + MAX_SHIFT_M };
}

export function tripEnd({ lat, lon, accuracyM }: Fix): Circle {
  return { lat, lon, radiusM: TRIP_END_M + accuracyM };
}

export function touches(places: readonly Place[], circles: readonly Circle[]): boolean {
  return circles.some((circle) => places.some((at) => distanceM(circle, at) <= circle.radiusM));
}

/** The fixes of a trip that decide what is hidden. */
export interface Course {
  start: Fix;
  /** Where the vehicle has been since it last moved on. */
  rest: Fix;
  last: Fix;
}

export function extended(course: Course | null, fix: Fix): Course {
  if (!course) return { start: fix, rest: fix, last: fix };
  // Indoors, a fix strays by as much as its accuracy.
  const strayM = course.rest.accuracyM + fix.accuracyM;
  const movedOn = distanceM(course.rest, fix) > STOP_RADIUS_M + strayM;
  return { start: course.start, rest: movedOn ? fix : course.rest, last: fix };
}

/**
 * A long stop is a destination even if nobody taps Stop. After a jump, one of the two places was
 * wrong, and the right one may be home.
 */
export function beginsNewTrip({ start, rest, last }: Course, fix: Fix): boolean {
  const elapsedS = fix.timeS - last.timeS;
  if (elapsedS < 0 || elapsedS > LONG_STOP_S) return true;
  const slackM = JUMP_M + last.accuracyM + fix.accuracyM;
  if (distanceM(last, fix) > slackM + FASTEST_MPS * elapsedS) return true;
  return rest.timeS > start.timeS && fix.timeS - rest.timeS > LONG_STOP_S;
}

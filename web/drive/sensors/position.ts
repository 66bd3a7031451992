import { notify } from "../notices";
import { type Fix, MAX_GAP_S, STANDING_MPS, WORST_ACCURACY_M, withMovement } from "../road/track";
import { ROUGHEST_FIX_M } from "../road/warnings";
import { everySecond, nowS } from "./clock";

const LEAST_STEP_S = 0.45;
const QUIET_WHEN_STANDING_S = 60; // a phone that is not moving may have no news to give
const MAX_LAG_S = 5;

/** Gives each good fix, and null when they stop coming. */
export function watchPosition(stopped: AbortSignal, onFix: (fix: Fix | null) => void): void {
  let last: Fix | null = null;
  let trouble: "locationRefused" | "fixRough" | null = null;
  const startS = nowS();

  const read = (position: GeolocationPosition) => {
    const fix = fixOf(position);
    if (!(fix.accuracyM <= WORST_ACCURACY_M)) trouble = "fixRough";
    else if (!last || Math.abs(fix.timeS - last.timeS) >= LEAST_STEP_S) {
      trouble = null;
      last = withMovement(fix, last);
      notify("position", fix.accuracyM > ROUGHEST_FIX_M ? "fixRough" : null);
      onFix(last);
    }
  };
  const fail = (error: GeolocationPositionError) => {
    if (error.code !== error.PERMISSION_DENIED) return; // the watch goes on by itself
    trouble = "locationRefused";
    notify("position", trouble);
    onFix(null);
  };
  const options = { enableHighAccuracy: true, maximumAge: 0 };
  const watch = navigator.geolocation.watchPosition(read, fail, options);
  stopped.addEventListener("abort", () => navigator.geolocation.clearWatch(watch));

  everySecond(stopped, () => {
    const standing = last && (last.speedMps ?? 0) <= STANDING_MPS && !trouble;
    if (nowS() - (last?.timeS ?? startS) <= (standing ? QUIET_WHEN_STANDING_S : MAX_GAP_S)) return;
    notify("position", trouble ?? "fixLost");
    onFix(null);
  });
}

function fixOf({ coords, timestamp }: GeolocationPosition): Fix {
  // A fix may be stamped by the satellites' clock, and the other sensors by the phone's.
  const agrees = Math.abs(timestamp / 1000 - nowS()) <= MAX_LAG_S;
  const known = (value: number | null, most: number) =>
    value !== null && value >= 0 && value <= most ? value : null;
  return {
    timeS: agrees ? timestamp / 1000 : nowS(),
    lat: coords.latitude,
    lon: coords.longitude,
    accuracyM: coords.accuracy,
    speedMps: known(coords.speed, 150),
    headingDeg: known(coords.heading, 360),
    altitudeM: coords.altitude,
  };
}

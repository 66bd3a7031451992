/** The small things that the phone remembers. */

import { type Signal, signal } from "@preact/signals-core";
import type { Place } from "../road/geo";
import { type Circle, cloak, randomShift, type Zone } from "../road/privacy";

function remembered<Value>(name: string, initial: Value): Signal<Value> {
  const key = `roadwatch.drive.${name}`;
  const made = signal<Value>(JSON.parse(localStorage.getItem(key) ?? JSON.stringify(initial)));
  made.subscribe((value) => localStorage.setItem(key, JSON.stringify(value)));
  return made;
}

export type Enrolment = { device: string; token: string; invite?: string };
export type Totals = { distanceM: number; found: number; withheld: number; bytesAtStart: number };

export const enrolment = remembered<Enrolment | null>("enrolment", null);
/** Who this phone was before its access was withdrawn. Only the town can delete their data. */
export const formerDevices = remembered<string[]>("formerDevices", []);
/** An invite that could not be used yet, for want of a signal. */
export const pendingInvite = remembered<string | null>("invite", null);
/** True from Start until Stop, so that a reload carries on. */
export const underWay = remembered("underWay", false);
/** Of the drive that is under way, for the same reason. */
export const totals = remembered<Totals | null>("totals", null);
export const bytesUsed = remembered("bytesUsed", 0);
export const lastSentPlace = remembered<Place | null>("lastSentPlace", null);
/** When the town was last found to have too many sites to fetch at once. */
export const largeTownMs = remembered("largeTownMs", 0);

export const zones = remembered<Zone[]>("zones", []);
export const shift = remembered("shift", randomShift());

export const useCamera = remembered("camera", false);
export const useSound = remembered("sound", true);
export const warnOfCracks = remembered("warnOfCracks", true);
export const sendEvidence = remembered("sendEvidence", true);

export const collecting = remembered("collecting", false);
export const collectVideo = remembered("collectVideo", false);
export const collectLabels = remembered("collectLabels", true);
export const collectWholeTrip = remembered("collectWholeTrip", false);

export function hiddenZones(): Circle[] {
  return zones.value.map((zone) => cloak(zone, shift.value));
}

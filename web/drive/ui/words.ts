/** Numbers and causes as a driver would say them. */

import { ApiError } from "../../shared/api";
import type { Hazard } from "../road/warnings";

const IN_MILES = /-(US|GB)\b/.test(navigator.language);
const MILE_M = 1609.344;
const YARD_M = 0.9144;

export const SPEED_UNIT = IN_MILES ? "mph" : "km/h";

export function speed(speedMps: number): number {
  return Math.round((speedMps * 3600) / (IN_MILES ? MILE_M : 1000));
}

export function farDistance(metres: number): string {
  return IN_MILES ? `${(metres / MILE_M).toFixed(1)} mi` : `${(metres / 1000).toFixed(1)} km`;
}

export function nearDistance(metres: number): string {
  const tens = Math.max(1, Math.round(metres / (IN_MILES ? YARD_M : 1) / 10));
  return `${tens * 10} ${IN_MILES ? "yd" : "m"}`;
}

export function size(bytes: number): string {
  if (bytes < 999_500) return `${Math.ceil(bytes / 1000)} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(2)} GB`;
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

export function hazardName({ type }: Hazard): string {
  if (type === "pothole") return "Pothole";
  return type === "bump" ? "Bump" : "Cracked road";
}

export function cause(error: unknown): string {
  if (!(error instanceof ApiError)) return `Something went wrong: ${(error as Error).message}.`;
  if (error.status === 0) return navigator.onLine ? "The server cannot be reached." : "No signal.";
  if (error.message.startsWith("invite: ")) {
    return error.message.includes("expired")
      ? "This invite has expired. Ask for a new one."
      : `That invite does not work: ${error.message.slice("invite: ".length)}.`;
  }
  if (error.status === 401) return "This phone's access has been withdrawn.";
  if (error.temporary) return "The server is busy, or is being mended.";
  return `The server said: ${error.message}.`;
}

/** What became of an upload, in words. */

import { type Child, el } from "../../shared/dom";
import type { Job } from "../../shared/jobs";
import { type DamageType, TYPE_NAMES } from "../../shared/sites";
import { counted, number, sentence } from "../words";

interface Result {
  stored?: number;
  duplicates?: number;
  refused?: number;
  withdrawn?: number;
  reasons?: { reason: string; count: number; first: string }[];
  distance_m?: number;
  potholes?: number;
  bumps?: number;
  boxes?: { type: DamageType }[];
  shows_road?: boolean;
  next_job?: string;
  notes?: string[];
}

export function outcome(job: Job): Child[] {
  const result: Result = job.result ?? {};
  const remarks = [
    ...(result.reasons ?? []).map(
      ({ reason, count, first }) => `${number(count)} refused, first at ${first}: ${reason}`,
    ),
    ...(result.notes ?? []).map(sentence),
  ];
  return [
    el("p", {}, summary(job.kind, result)),
    remarks.length > 0 &&
      el("ul", { class: "remarks" }, ...remarks.map((text) => el("li", {}, text))),
  ];
}

function summary(kind: string, result: Result): string {
  const { stored = 0, duplicates, refused, potholes = 0, bumps = 0, distance_m = 0 } = result;
  if (result.next_job) return "It is a sensor recording, and was passed on as one.";
  if (result.withdrawn) return "It was taken back.";
  if (kind === "picture") return seen(result);
  if (kind === "recording") {
    return `${counted(potholes, "pothole")} and ${counted(bumps, "bump")} in ${(distance_m / 1000).toFixed(1)} km.`;
  }
  const parts = [
    `${counted(stored, "report")} stored`,
    duplicates && `${number(duplicates)} had already`,
    refused && `${number(refused)} refused`,
  ];
  return `${parts.filter(Boolean).join(", ")}.`;
}

function seen({ boxes = [], shows_road }: Result): string {
  if (!boxes.length) return shows_road ? "No damage seen." : "No road seen.";
  const found = Object.entries(TYPE_NAMES).flatMap(([type, name]) => {
    const count = boxes.filter((box) => box.type === type).length;
    return count ? [counted(count, name.toLowerCase())] : [];
  });
  return `${found.join(", ")}.`;
}

/** What a trip yields. Each item lists every place that it could give away. */

import type { DamageType } from "../../shared/sites";
import { recordingCsv, rounded } from "../motion/csv";
import type { Jolt, Stretch } from "../motion/findings";
import { type Chunk, timeAt } from "../motion/stream";
import type { Place } from "../road/geo";
import { type Fix, MAX_GAP_S } from "../road/track";
import type { Hazard } from "../road/warnings";

export type Sensor = "motion" | "vision";
type Json = Record<string, unknown>;

export interface Upload {
  job: { kind: "picture" | "recording"; name: string; id: string; options: Json };
  body: Blob;
}

/** A piece of one of collection mode's files. */
export interface Part {
  file: string;
  /** Its place in the file, counted in the pieces that were recorded. */
  first: number;
  count: number;
  content: Blob | string;
}

export interface FixItem {
  kind: "fix";
  places: Place[];
  fix: Json;
  sensors: Sensor[];
  warned: number[];
}

export type Item =
  | FixItem
  | { kind: "report"; places: Place[]; report: Json }
  | { kind: "roughness"; places: Place[]; stretch: Json }
  | ({ kind: "upload"; places: Place[] } & Upload)
  | { kind: "part"; places: Place[]; part: Part };

/** One request's worth of items. It never changes, so the server can tell a repeat. */
export interface Parcel {
  key?: number;
  places: Place[];
  /** A gzipped batch, or the file of `job`. */
  body: Blob;
  job?: Upload["job"];
  reports: number;
  /** Why the server will not take it. */
  refusal?: string;
}

export function fixItem(fix: Fix, sensors: Sensor[], warned: Hazard[]): FixItem {
  const places = [fix, ...warned].map(placeOf);
  return { kind: "fix", places, fix: posted(fix), sensors, warned: warned.map(({ id }) => id) };
}

export function reportItem(
  fix: Fix,
  source: Sensor | "person",
  type: DamageType,
  confidence: number,
  more: Json = {},
): Item {
  const facts = { source, type, confidence: rounded(confidence, 3), ...more };
  const report = { id: crypto.randomUUID(), ...posted(fix), ...facts };
  return { kind: "report", places: [placeOf(fix)], report };
}

export function joltItems({ fix, type, confidence, peakMps2 }: Jolt): Item[] {
  const more = { peak_accel_mps2: rounded(peakMps2, 2) };
  return fix ? [reportItem(fix, "motion", type, confidence, more)] : [];
}

export function stretchItems({ timeS, durationS, iri, path }: Stretch): Item[] {
  if (!path) return [];
  const stretch = {
    time: rfc3339(timeS),
    duration_s: rounded(durationS, 1),
    path: path.map(({ lat, lon }) => [rounded(lon, 7), rounded(lat, 7)]),
    iri_m_per_km: rounded(iri, 2),
  };
  return [{ kind: "roughness", places: path.map(placeOf), stretch }];
}

export function pictureItem(fix: Fix, body: Blob): Item {
  const job = jobFor("picture", `${stamp(fix.timeS)}.jpg`, posted(fix));
  return { kind: "upload", places: [placeOf(fix)], job, body };
}

/** The signal with its margins, so that the cloud sees what the phone saw. */
export async function signalItems(chunk: Chunk): Promise<Item[]> {
  const { samples, startS } = chunk;
  const endS = samples.at(-1)?.timeS ?? startS;
  const first = chunk.fixes.findLastIndex((fix) => fix.timeS <= startS);
  const fixes = chunk.fixes.slice(first);
  // Signal from before the first fix, or long after the last, was recorded nobody knows where.
  if (first < 0 || endS - (fixes.at(-1)?.timeS ?? 0) > MAX_GAP_S) return [];
  // Between two samples, so that no rounding puts a jolt in two chunks or in none.
  const check = [chunk.coreFirst, chunk.coreEnd].map((at) => rfc3339(timeAt(chunk, at - 0.5)));
  const job = jobFor("recording", `${stamp(startS)}.csv.gz`, { check });
  const body = await gzipped(recordingCsv(samples, fixes));
  return [{ kind: "upload", places: fixes.map(placeOf), job, body }];
}

export function gzipped(text: string): Promise<Blob> {
  return new Response(new Blob([text]).stream().pipeThrough(new CompressionStream("gzip"))).blob();
}

export function placeOf({ lat, lon }: Place): Place {
  return { lat, lon };
}

/** A time for a file's name, as 20260901T083000.250Z. */
export function stamp(timeS: number): string {
  return rfc3339(timeS).replaceAll(/[-:]/g, "");
}

function jobFor(kind: Upload["job"]["kind"], name: string, options: Json): Upload["job"] {
  return { kind, name, id: crypto.randomUUID(), options };
}

function posted(fix: Fix): Json {
  return {
    time: rfc3339(fix.timeS),
    lat: rounded(fix.lat, 7),
    lon: rounded(fix.lon, 7),
    accuracy_m: rounded(fix.accuracyM, 1),
    heading_deg: fix.headingDeg === null ? undefined : rounded(fix.headingDeg, 1),
    speed_mps: fix.speedMps === null ? undefined : rounded(fix.speedMps, 2),
  };
}

function rfc3339(timeS: number): string {
  return new Date(Math.round(timeS * 1000)).toISOString();
}

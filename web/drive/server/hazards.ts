/**
 * Keeps the confirmed sites on the phone, without telling the server where the phone is. It asks
 * for the whole town. If that is too much, it asks for fixed squares around the last place that it
 * has already sent, and never around the phone itself.
 */

import { computed, signal } from "@preact/signals-core";
import { onThisHost } from "../../shared/api";
import type { FeaturePage, Site } from "../../shared/sites";
import { squaresNear } from "../road/squares";
import type { Hazard } from "../road/warnings";
import { type Area, database } from "../storage/database";
import { enrolment, largeTownMs, lastSentPlace, warnOfCracks } from "../storage/settings";
import { asDevice } from "./calls";

const WHOLE_TOWN = "";
const PAGE = 2000;
const MINUTE_MS = 60_000;
const STALE_MS = { now: MINUTE_MS / 6, whenStale: 30 * MINUTE_MS };
const RETRY_MS = MINUTE_MS / 2;
const RECOUNT_MS = 7 * 24 * 60 * MINUTE_MS;
const MAX_SQUARES = 100;

export const areas = signal<readonly Area[]>([]);

export const hazards = computed(() =>
  areas.value
    .flatMap((area) => area.hazards)
    .filter(({ type }) => warnOfCracks.value || !type.endsWith("crack")),
);

let busy = false;
let failedMs = 0;

export async function loadHazards(): Promise<void> {
  areas.value = await (await database()).getAll("areas");
}

/** With no signal, those that were fetched before stay in use. */
export async function refreshHazards(when: keyof typeof STALE_MS): Promise<void> {
  if (busy || !enrolment.value || (when !== "now" && Date.now() - failedMs < RETRY_MS)) return;
  const isStale = (box: string) => {
    const fetchedMs = areas.value.find((area) => area.box === box)?.fetchedMs ?? 0;
    return Math.abs(Date.now() - fetchedMs) > STALE_MS[when];
  };
  const isLarge = () => Date.now() - largeTownMs.value < RECOUNT_MS;
  busy = true;
  try {
    if (!isLarge() && isStale(WHOLE_TOWN)) await fetchWholeTown();
    const squares = isLarge() && lastSentPlace.value ? squaresNear(lastSentPlace.value) : [];
    for (const box of squares.filter(isStale)) await fetchSquare(box);
  } catch {
    failedMs = Date.now();
  } finally {
    busy = false;
  }
}

async function fetchWholeTown(): Promise<void> {
  const page = await fetchPage(`/v1/sites?limit=${PAGE}`);
  if (page.next) largeTownMs.value = Date.now();
  else await keep({ box: WHOLE_TOWN, fetchedMs: Date.now(), hazards: page.hazards }, []);
}

async function fetchSquare(box: string): Promise<void> {
  const found: Hazard[] = [];
  for (let url: string | null = `/v1/sites?limit=${PAGE}&bbox=${box}`; url;) {
    const page = await fetchPage(url);
    found.push(...page.hazards);
    url = page.next;
  }
  const others = areas.value
    .filter((area) => area.box !== box && area.box !== WHOLE_TOWN)
    .sort((a, b) => b.fetchedMs - a.fetchedMs);
  await keep({ box, fetchedMs: Date.now(), hazards: found }, others.slice(0, MAX_SQUARES - 1));
}

async function keep(area: Area, others: Area[]): Promise<void> {
  const dropped = areas.value.filter((old) => old.box !== area.box && !others.includes(old));
  areas.value = [area, ...others];
  const change = (await database()).transaction("areas", "readwrite");
  const deletions = dropped.map(({ box }) => change.store.delete(box));
  await Promise.all([...deletions, change.store.put(area), change.done]);
}

async function fetchPage(url: string): Promise<{ hazards: Hazard[]; next: string | null }> {
  const { features, links } = await asDevice<FeaturePage<Site>>(url);
  const next = links.find((link) => link.rel === "next");
  // A warned driver's silence proves nothing, so a warning would keep a repair unverified.
  const open = features.filter(({ properties }) => properties.work !== "awaiting_verification");
  return { hazards: open.map(hazardOf), next: next ? onThisHost(next.href) : null };
}

function hazardOf({ id, geometry, properties }: Site): Hazard {
  const [lon, lat] = geometry.coordinates;
  return { id, lat, lon, type: properties.type_1 ?? "pothole", headingDeg: properties.heading_deg };
}

/** Sorts a trip's items into what may leave, what is destroyed and what must wait. */

import { type Circle, touches } from "../road/privacy";
import { type FixItem, gzipped, type Item, type Parcel, type Part } from "./items";

const MAX_ITEMS = 600; // in one batch, so that a weak signal gets it through

export interface Packed {
  parcels: Parcel[];
  parts: Part[];
  joint: FixItem | null;
}

/** How many of the first items are decided, because the trip can no longer end near them. */
export function countDecided(items: Item[], hidden: Circle[], around: Circle): number {
  const waiting = items.findIndex(
    ({ places }) => touches(places, [around]) && !touches(places, hidden),
  );
  return waiting < 0 ? items.length : waiting;
}

/** Packs the items that touch nothing hidden. `joint` is the last fix of the pack before. */
export async function pack(
  trip: string,
  items: Item[],
  hidden: Circle[],
  joint: FixItem | null,
): Promise<Packed> {
  const [batches, uploads, parts]: [Item[][], Parcel[], Part[]] = [[[]], [], []];
  let before = joint && !touches(joint.places, hidden) ? joint : null;
  let opened: FixItem | undefined;
  for (const item of items) {
    if (touches(item.places, hidden)) {
      if (item.kind === "fix") before = null;
    } else if (item.kind === "upload") {
      uploads.push({ places: item.places, job: item.job, body: item.body, reports: 0 });
    } else if (item.kind === "part") {
      parts.push(item.part);
    } else if (item.kind === "fix") {
      // The server takes a batch's track as unbroken, and as watched by all of its sensors.
      const full = (batches.at(-1)?.length ?? 0) >= MAX_ITEMS;
      if (opened && (!before || full || `${opened.sensors}` !== `${item.sensors}`)) {
        batches.push([]);
        opened = undefined;
      }
      if (!opened && before) batches.at(-1)?.push(before);
      batches.at(-1)?.push(item);
      opened ??= item;
      before = item;
    } else {
      batches.at(-1)?.push(item);
    }
  }
  const filled = batches.filter((batch) => batch.length);
  const sealed = await Promise.all(filled.map((batch) => seal(trip, batch)));
  return { parcels: [...sealed, ...uploads], parts: joined(parts), joint: before };
}

async function seal(trip: string, items: Item[]): Promise<Parcel> {
  const fixes = items.filter((item) => item.kind === "fix");
  const batch = {
    trip,
    reports: items.flatMap((item) => (item.kind === "report" ? [item.report] : [])),
    track: fixes.map((item) => item.fix),
    roughness: items.flatMap((item) => (item.kind === "roughness" ? [item.stretch] : [])),
    sensors: fixes.at(-1)?.sensors ?? [],
    warned: [...new Set(fixes.flatMap((item) => item.warned))],
  };
  return {
    places: items.flatMap((item) => item.places),
    body: await gzipped(JSON.stringify(batch)),
    reports: batch.reports.length,
  };
}

/** Neighbouring pieces of a file as one, so that an hour is not thousands of records. */
function joined(parts: Part[]): Part[] {
  const whole: Part[] = [];
  for (const part of parts) {
    const open = whole.findLast(({ file }) => file === part.file);
    if (open && open.first + open.count === part.first) {
      open.count += part.count;
      open.content = new Blob([open.content, part.content]);
    } else whole.push({ ...part });
  }
  return whole;
}

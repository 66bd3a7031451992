/**
 * The only way from a trip to the outbox. Nobody knows where a trip will end, so each item is held
 * until the vehicle is well past it, and what is still near when the trip ends is destroyed.
 */

import { notify } from "../notices";
import { type Circle, type Course, cloak, touches, tripEnd } from "../road/privacy";
import { outbox } from "../server/outbox";
import { database, type TripRecord } from "../storage/database";
import { hiddenZones, shift } from "../storage/settings";
import { takingTurns } from "../turns";
import type { FixItem, Item } from "./items";
import { countDecided, pack } from "./packing";

const inTurn = takingTurns();

export class Hold {
  readonly id: string;
  course: Course | null;
  #joint: FixItem | null;
  #unsaved: Item[] = [];

  constructor(stored?: TripRecord) {
    this.id = stored?.id ?? crypto.randomUUID();
    this.course = stored?.course ?? null;
    this.#joint = stored?.joint ?? null;
  }

  /** Those of trips that a reload or a closed page cut short. */
  static async leftOver(): Promise<Hold[]> {
    return (await (await database()).getAll("trips")).map((stored) => new Hold(stored));
  }

  /** Destroys all that is held, of every trip. */
  static destroyAll(): Promise<void> {
    return inTurn(async () => {
      const change = (await database()).transaction(["trips", "held"], "readwrite");
      const stores = [change.objectStore("trips"), change.objectStore("held")];
      await Promise.all([...stores.map((store) => store.clear()), change.done]);
    });
  }

  /** The circles that are hidden wherever the trip ends. */
  get hidden(): Circle[] {
    const start = this.course ? [cloak(tripEnd(this.course.start), shift.value)] : [];
    return [...start, ...hiddenZones()];
  }

  add(...items: Item[]): void {
    this.#unsaved.push(...items);
  }

  /** Makes what was added outlast a reload. */
  save(): Promise<void> {
    return this.#attempt((course) => this.#save(course));
  }

  /** Moves what the vehicle has left behind to the outbox. */
  release(): Promise<void> {
    return this.#attempt((course) => this.#release(course, false));
  }

  /** Ends the trip, and counts the reports that were destroyed for being near its end. */
  async close(): Promise<number> {
    let destroyed = 0;
    await this.#attempt(async (course) => {
      destroyed = await this.#release(course, true);
    });
    return destroyed;
  }

  async #attempt(task: (course: Course) => Promise<unknown>): Promise<void> {
    try {
      await inTurn(() => this.course && task(this.course));
      notify("storage", null);
    } catch {
      notify("storage", "storageFull"); // nothing was changed, so the next attempt does it all
    }
  }

  async #save(course: Course): Promise<void> {
    const items = [...this.#unsaved];
    const change = (await database()).transaction(["trips", "held"], "readwrite");
    await Promise.all([
      ...items.map((item) => change.objectStore("held").add({ ...item, trip: this.id })),
      change.objectStore("trips").put({ id: this.id, course, joint: this.#joint }),
      change.done,
    ]);
    this.#unsaved.splice(0, items.length);
  }

  async #release(course: Course, ending: boolean): Promise<number> {
    await this.#save(course);
    const db = await database();
    const keys = await db.getAllKeysFromIndex("held", "trip", this.id);
    const items = await db.getAllFromIndex("held", "trip", this.id);
    const [hidden, around] = [this.hidden, cloak(tripEnd(course.last), shift.value)];
    const count = ending ? items.length : countDecided(items, hidden, around);
    const decided = items.slice(0, count);
    const { parcels, parts, joint } = await pack(
      this.id,
      decided,
      [...hidden, around],
      this.#joint,
    );

    const change = db.transaction(["trips", "held", "outbox", "parts"], "readwrite");
    const trips = change.objectStore("trips");
    await Promise.all([
      ...keys.slice(0, count).map((key) => change.objectStore("held").delete(key)),
      ...outbox.withRoom(parcels).map((parcel) => change.objectStore("outbox").add(parcel)),
      ...parts.map((part) => change.objectStore("parts").add(part)),
      ending ? trips.delete(this.id) : trips.put({ id: this.id, course, joint }),
      change.done,
    ]);
    this.#joint = joint;
    await outbox.load();
    const reports = decided.filter((item) => item.kind === "report");
    return reports.filter(({ places }) => touches(places, [around]) && !touches(places, hidden))
      .length;
  }
}

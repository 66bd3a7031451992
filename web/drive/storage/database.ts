/** All that must outlast a reload, in one IndexedDB database, so that a move is one transaction. */

import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import type { Course } from "../road/privacy";
import type { Hazard } from "../road/warnings";
import type { FixItem, Item, Parcel, Part } from "../trip/items";

export interface TripRecord {
  id: string;
  course: Course;
  /** The last fix released, with which the next batch opens so that the track has no break. */
  joint: FixItem | null;
}

export interface Area {
  /** A `bbox`, or empty for the whole town. */
  box: string;
  fetchedMs: number;
  hazards: Hazard[];
}

interface Schema extends DBSchema {
  trips: { key: string; value: TripRecord };
  held: { key: number; value: Item & { trip: string }; indexes: { trip: string } };
  outbox: { key: number; value: Parcel };
  parts: { key: number; value: Part; indexes: { file: string } };
  areas: { key: string; value: Area };
}

let opened: Promise<IDBPDatabase<Schema>> | null = null;

export function database(): Promise<IDBPDatabase<Schema>> {
  opened ??= openDB<Schema>("roadwatch-drive", 1, {
    upgrade(db) {
      db.createObjectStore("trips", { keyPath: "id" });
      db.createObjectStore("held", { autoIncrement: true }).createIndex("trip", "trip");
      db.createObjectStore("outbox", { autoIncrement: true, keyPath: "key" });
      db.createObjectStore("parts", { autoIncrement: true }).createIndex("file", "file");
      db.createObjectStore("areas", { keyPath: "box" });
    },
    terminated() {
      opened = null;
    },
  });
  return opened;
}

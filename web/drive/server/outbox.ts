/** Sends each parcel until the server has answered for it, and only then lets go of it. */

import { signal } from "@preact/signals-core";
import { ApiError } from "../../shared/api";
import { touches } from "../road/privacy";
import { database } from "../storage/database";
import { enrolment, hiddenZones, lastSentPlace } from "../storage/settings";
import type { Parcel } from "../trip/items";
import { takingTurns } from "../turns";
import { deliver } from "./calls";

const FIRST_WAIT_S = 5;
const LONGEST_WAIT_S = 300;
const REFUSALS = [400, 413, 422]; // any other failure may mend, or be mended
// Past this, new pictures and signals are left out, to keep room for the reports themselves.
export const MAX_UPLOAD_BYTES = 300_000_000;

type Stored = Parcel & { key: number };

class Outbox {
  readonly parcels = signal<readonly Stored[]>([]);
  /** Why the last attempt failed. */
  readonly failure = signal<Error | null>(null);

  #loadedKey = 0;
  #waitS = FIRST_WAIT_S;
  #notBeforeMs = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #sending: Promise<void> | null = null;
  #inTurn = takingTurns();

  /** Takes up the parcels that have been stored since the last call. */
  async load(): Promise<void> {
    const since = IDBKeyRange.lowerBound(this.#loadedKey, true);
    const stored = (await (await database()).getAll("outbox", since)) as Stored[];
    const added = stored.filter(({ key }) => key > this.#loadedKey);
    if (!added.length) return;
    this.#loadedKey = added.at(-1)?.key ?? 0;
    this.parcels.value = [...this.parcels.value, ...added];
    void this.send();
  }

  withRoom(parcels: Parcel[]): Parcel[] {
    const full = totalBytes(this.parcels.value) >= MAX_UPLOAD_BYTES;
    return parcels.filter((parcel) => !(full && parcel.job));
  }

  /** Resolves when all is sent, or an attempt has failed. */
  send(): Promise<void> {
    this.#sending ??= this.#sendAll().finally(() => {
      this.#sending = null;
    });
    return this.#sending;
  }

  /** Sends again what the server has refused, too. */
  retry(): Promise<void> {
    this.parcels.value = this.parcels.value.map((parcel) => ({ ...parcel, refusal: undefined }));
    return this.send();
  }

  /** Waits for a request in flight, so that nothing chosen can arrive afterwards. */
  discard(chosen: (parcel: Parcel) => boolean): Promise<void> {
    return this.#inTurn(() => this.#remove(this.parcels.value.filter(chosen)));
  }

  async #sendAll(): Promise<void> {
    if (!enrolment.value || Date.now() < this.#notBeforeMs) return;
    clearTimeout(this.#timer);
    try {
      while (await this.#inTurn(() => this.#sendNext())) this.failure.value = null;
      this.failure.value = null;
      this.#waitS = FIRST_WAIT_S;
    } catch (error) {
      this.failure.value = error as Error;
      const toldS = (error instanceof ApiError && error.retryAfterS) || 0;
      this.#notBeforeMs = Date.now() + toldS * 1000;
      // Spread out, so that a fleet does not return to a mended server all at once.
      const waitS = Math.max(toldS, this.#waitS) * (1 + Math.random() / 4);
      this.#timer = setTimeout(() => {
        this.#notBeforeMs = 0;
        void this.send();
      }, waitS * 1000);
      this.#waitS = Math.min(this.#waitS * 2, LONGEST_WAIT_S);
    }
  }

  /** Batches go before files: they are small, and are what the map needs. */
  async #sendNext(): Promise<boolean> {
    const waiting = this.parcels.value.filter((parcel) => !parcel.refusal);
    const parcel = waiting.find(({ job }) => !job) ?? waiting[0];
    if (!parcel) return false;
    const isPrivate = touches(parcel.places, hiddenZones()); // by a zone set since it was packed
    const refusal = isPrivate ? undefined : await deliver(parcel).catch(reasonIfRefused);
    if (refusal) {
      const refused = { ...parcel, refusal };
      await (await database()).put("outbox", refused);
      this.parcels.value = this.parcels.value.map((it) => (it.key === parcel.key ? refused : it));
    } else {
      await this.#remove([parcel]);
      if (!isPrivate && !parcel.job) lastSentPlace.value = parcel.places.at(-1) ?? null;
    }
    return true;
  }

  async #remove(parcels: Stored[]): Promise<void> {
    const keys = new Set(parcels.map(({ key }) => key));
    const change = (await database()).transaction("outbox", "readwrite");
    await Promise.all([...[...keys].map((key) => change.store.delete(key)), change.done]);
    this.parcels.value = this.parcels.value.filter(({ key }) => !keys.has(key));
  }
}

export const outbox = new Outbox();

export function totalBytes(parcels: readonly Parcel[]): number {
  return parcels.reduce((total, { body }) => total + body.size, 0);
}

function reasonIfRefused(error: unknown): string {
  if (error instanceof ApiError && REFUSALS.includes(error.status)) return error.message;
  throw error;
}

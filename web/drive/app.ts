/** What the driver can do. The screens only show these signals and call these functions. */

import { signal } from "@preact/signals-core";
import { ApiError } from "../shared/api";
import { beginsNewTrip, touches, type Zone } from "./road/privacy";
import { nowS } from "./sensors/clock";
import { asDevice, enrol, revoked } from "./server/calls";
import { loadHazards, refreshHazards } from "./server/hazards";
import { outbox } from "./server/outbox";
import * as settings from "./storage/settings";
import { Drive } from "./trip/drive";
import { Hold } from "./trip/hold";

export const drive = signal<Drive | null>(null);
export const lastDrive = signal<Drive | null>(null);
export const joining = signal(false);
export const joinFailure = signal<unknown>(null);

let ending: Promise<unknown> = Promise.resolve();

/** Takes up where the page left off. */
export async function open(): Promise<void> {
  await Promise.all([loadHazards(), outbox.load()]);
  const holds = await Hold.leftOver();
  const isRecent = ({ course }: Hold) =>
    course && !beginsNewTrip(course, { ...course.last, timeS: nowS() });
  const resumed = settings.underWay.value ? holds.find(isRecent) : undefined;
  await Promise.all(holds.map((hold) => hold === resumed || hold.close()));
  settings.underWay.value = Boolean(resumed);
  if (resumed) drive.value = new Drive(resumed);
}

/** Does all that was waiting for a signal. */
export async function reconnect(): Promise<void> {
  if (settings.pendingInvite.value) await join(settings.pendingInvite.value);
  await Promise.all([outbox.send(), refreshHazards("now")]);
}

/** A phone that scans a second code stays the same device, so that it is not two witnesses. */
export async function join(invite: string): Promise<void> {
  if (joining.value) return;
  [joining.value, joinFailure.value, settings.pendingInvite.value] = [true, null, invite];
  try {
    if (settings.enrolment.value) {
      const isOldInvite = invite === settings.enrolment.value.invite;
      await asDevice("/v1/me").catch((error) => {
        // The poster in the depot must not undo the operator's decision.
        if (!revoked.value || (isOldInvite && error.message.includes("revoked"))) throw error;
      });
    }
    const former = settings.enrolment.value?.device;
    if (!former || revoked.value) {
      await enrol(invite);
      if (former) settings.formerDevices.value = [...settings.formerDevices.value, former];
    }
    settings.pendingInvite.value = null;
    void reconnect();
  } catch (error) {
    joinFailure.value = error;
    if (error instanceof ApiError && !error.temporary) settings.pendingInvite.value = null;
  }
  joining.value = false;
}

export function start(): void {
  drive.value ??= new Drive();
  settings.underWay.value = true;
  void navigator.storage?.persist?.(); // so that a full phone does not evict the outbox
}

export function stop(): void {
  [lastDrive.value, drive.value, settings.underWay.value] = [drive.value, null, false];
  ending = Promise.all([ending, lastDrive.value?.stop()]);
}

/** Resolves once the last drive's files are whole. */
export function settled(): Promise<unknown> {
  return ending;
}

export async function addZone(zone: Zone): Promise<void> {
  settings.zones.value = [...settings.zones.value, zone];
  const hidden = settings.hiddenZones();
  await outbox.discard(({ places }) => touches(places, hidden));
}

/** What is still on the phone goes first, or it would be sent afterwards. */
export async function deleteSentData(): Promise<void> {
  await ending;
  await Hold.destroyAll();
  await outbox.discard(() => true);
  await asDevice("/v1/me/data", { method: "DELETE" });
  [settings.lastSentPlace.value, lastDrive.value, outbox.failure.value] = [null, null, null];
}

/** What is waiting to be sent, and why. */

import { computed } from "@preact/signals-core";
import { el } from "../../shared/dom";
import { MAX_UPLOAD_BYTES, outbox, totalBytes } from "../server/outbox";
import { bytesUsed } from "../storage/settings";
import type { Parcel } from "../trip/items";
import type { IconName } from "./icons";
import { button, card, live, notice, openSheet, shownIf } from "./parts";
import { cause, counted, size } from "./words";

const refused = computed(() => outbox.parcels.value.filter((parcel) => parcel.refusal));

export function outboxSummary(): [IconName, string, string] {
  const [parcels, failure] = [outbox.parcels.value, outbox.failure.value];
  if (!parcels.length) return ["done", "Nothing waiting", `${size(bytesUsed.value)} of data used`];
  const title = `${size(totalBytes(parcels))} waiting`;
  if (failure) return ["waiting", title, cause(failure)];
  if (refused.value.length === parcels.length) return ["info", title, "The server refused it."];
  return ["waiting", title, "Sending. Keep this page open."];
}

export function openOutbox(): void {
  const discard = () => outbox.discard((parcel) => Boolean(parcel.refusal));
  openSheet("Outbox", () => [
    live(el("div", { class: "stack", role: "status" }), () => troubles().map(notice)),
    live(card(), () => contents(outbox.parcels.value)),
    shownIf(
      () => outbox.parcels.value.length,
      button("Send now", () => outbox.retry(), "primary"),
    ),
    shownIf(() => refused.value.length, button("Discard what was refused", discard, "danger")),
    el(
      "p",
      { class: "aside" },
      "Everything waits here until the server has it, even for days. It is sent by itself " +
        "whenever this page is open and has a signal.",
    ),
    card(fact("Data used since joining", () => size(bytesUsed.value))),
    el("p", { class: "aside" }, "That leaves out the app and its models, which are fetched once."),
  ]);
}

export function fact(name: string, read: () => string): HTMLElement {
  return el("p", { class: "row fact" }, name, live(el("strong"), read));
}

function contents(parcels: readonly Parcel[]): HTMLElement[] {
  const ofKind = (kind?: string) => parcels.filter(({ job }) => job?.kind === kind).length;
  const counts = {
    Reports: parcels.reduce((total, { reports }) => total + reports, 0),
    "Pieces of track": ofKind(),
    Pictures: ofKind("picture"),
    "Motion signals": ofKind("recording"),
  };
  return Object.entries(counts).map(([name, count]) =>
    el("p", { class: "row fact" }, name, el("strong", {}, count ? `${count} waiting` : "none")),
  );
}

function troubles(): [string, string][] {
  const found: [string, string][] = [];
  const [parcels, failure] = [outbox.parcels.value, outbox.failure.value];
  if (failure && parcels.length) found.push([cause(failure), "Nothing is lost. It keeps trying."]);
  if (refused.value.length) {
    const title = `The server refused ${counted(refused.value.length, "item")}`;
    found.push([title, `Its reason: ${refused.value.at(-1)?.refusal}`]);
  }
  if (totalBytes(parcels) >= MAX_UPLOAD_BYTES) {
    found.push(["The outbox is nearly full", "New reports are kept, but without their pictures."]);
  }
  return found;
}

/** The phones that report, and the invites that let them join. */

import { el, fill } from "../../shared/dom";
import { changeDetector, keepFresh, latestOnly } from "../loading";
import { api } from "../session";
import { button, emptyState, failure, type Page, refill } from "../ui/parts";
import { counted } from "../words";
import { type Device, deviceTable } from "./devices";
import { askToInvite, type Invite, inviteTable } from "./invites";

const PAGE_SIZE = 200;
const REFRESH_S = 10;

export function devicesPage(): Page {
  let pages = 1;
  const content = el("div", { class: "stack" }, el("p", { class: "hint" }, "Loading…"));
  const changed = changeDetector();
  const invite = () => askToInvite(refresh);

  const refresh = latestOnly(
    async (signal) => {
      const [{ devices, hasMore }, { invites }] = await Promise.all([
        listDevices(pages, signal),
        api<{ invites: Invite[] }>("/v1/invites", { signal }),
      ]);
      const open = invites.filter((invite) => invite.open);
      if (!changed([devices, open, new Date().getMinutes()])) return;
      const more = () => {
        pages++;
        refresh();
      };
      const hint = "Invite a phone. The driver scans a QR code, taps Start and drives.";
      refill(
        content,
        devices.length > 0 &&
          el("h2", {}, `${hasMore ? "The first " : ""}${counted(devices.length, "device")}`),
        el(
          "div",
          { class: "card" },
          devices.length
            ? deviceTable(devices, open, refresh)
            : emptyState("No phone has joined yet", el("p", {}, hint)),
        ),
        hasMore && el("p", {}, button("Show more", more)),
        open.length > 0 && el("h2", {}, "Open invites"),
        open.length > 0 && el("div", { class: "card" }, inviteTable(open, refresh)),
      );
    },
    (error) => {
      changed(null);
      fill(
        content,
        el("div", { class: "card" }, failure("The devices cannot be loaded", error, refresh)),
      );
    },
  );

  const about =
    "Reliability is the share of a device’s reports that the rest of the evidence bears out.";
  const element = el(
    "div",
    { class: "page" },
    el(
      "header",
      {},
      el("div", {}, el("h1", {}, "Devices"), el("p", { class: "hint" }, about)),
      button("Invite phones", invite, "primary", "plus"),
    ),
    content,
  );
  keepFresh(element, () => REFRESH_S, refresh);
  return { element, shown: refresh };
}

async function listDevices(pages: number, signal: AbortSignal) {
  const devices: Device[] = [];
  let hasMore = true;
  while (hasMore && devices.length < pages * PAGE_SIZE) {
    const url = `/v1/devices?limit=${PAGE_SIZE}&after=${devices.at(-1)?.id ?? 0}`;
    const page = await api<{ devices: Device[]; next: string | null }>(url, { signal });
    devices.push(...page.devices);
    hasMore = page.next !== null;
  }
  return { devices, hasMore };
}

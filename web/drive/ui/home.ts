/** The screen before and after a drive. */

import { type Child, el } from "../../shared/dom";
import { lastDrive, start } from "../app";
import { notices } from "../notices";
import { revoked } from "../server/calls";
import { collecting, useCamera, zones } from "../storage/settings";
import { openCollection } from "./collection";
import { type IconName, icon } from "./icons";
import { brandBar, hero, inviteForm } from "./join";
import { openOutbox, outboxSummary } from "./outbox";
import { button, card, iconButton, live, notice, shownIf, toggle, twoLines } from "./parts";
import { openPrivacy } from "./privacy";
import { openSettings } from "./settings";
import { play } from "./sound";
import { counted, farDistance } from "./words";

const WITHDRAWN = [
  "This phone's access has been withdrawn",
  "Nothing can be sent, and warnings are not updated. Ask your town for a new invite.",
] as const;

export function homeScreen(): HTMLElement {
  const go = () => {
    start();
    play("ready");
  };
  return el(
    "div",
    { class: "screen" },
    brandBar(iconButton("settings", "Settings", openSettings)),
    hero(
      live(el("span"), () => (lastDrive.value ? "Thank you" : "Ready to drive")),
      live(el("p"), summary),
    ),
    el(
      "div",
      { class: "panel" },
      live(el("div", { class: "stack", role: "status" }), () =>
        [...(revoked.value ? [WITHDRAWN] : []), ...notices(["storage"])].map(notice),
      ),
      shownIf(() => revoked.value, inviteForm()),
      card(
        toggle(useCamera, "Camera", "Also looks for cracks and holes", "camera"),
        link(openOutbox, outboxSummary),
        link(openPrivacy, () => ["shield", "Privacy", privacySummary()]),
        shownIf(
          () => collecting.value,
          link(openCollection, () => ["record", "Collection mode is on", "Your recordings"]),
        ),
      ),
      shownIf(() => !revoked.value, button("Start", go, "primary giant")),
    ),
  );
}

function link(onclick: () => void, read: () => [IconName, string, string]): HTMLElement {
  return live(el("button", { type: "button", class: "row", onclick }), (): Child[] => {
    const [name, title, detail] = read();
    return [icon(name), twoLines(title, detail), icon("next")];
  });
}

function summary(): string {
  const drive = lastDrive.value;
  if (!drive) return "Fix the phone in a holder and tap Start. It needs nothing more from you.";
  const [found, withheld] = [drive.found.value, drive.withheld.value];
  const driven = `${farDistance(drive.distanceM.value)} driven, ${counted(found, "find")}.`;
  if (!withheld) return driven;
  return `${driven} ${counted(withheld, "was", "were")} too near a private place to send.`;
}

function privacySummary(): string {
  const count = zones.value.length;
  return count ? `Trip ends and ${counted(count, "zone")} are hidden` : "Trip ends are hidden";
}

/** The screen on the road: readable at a glance, with nothing small to press. */

import { computed, signal } from "@preact/signals-core";
import { el } from "../../shared/dom";
import { stop } from "../app";
import { notices } from "../notices";
import { revoked } from "../server/calls";
import { outbox } from "../server/outbox";
import { collectLabels } from "../storage/settings";
import type { Label } from "../trip/collector";
import type { ByHand, Drive } from "../trip/drive";
import { type IconName, icon, landscape } from "./icons";
import { button, live, notice, shownIf, watch } from "./parts";
import { play } from "./sound";
import { cause, farDistance, hazardName, nearDistance, SPEED_UNIT, size, speed } from "./words";

const ANSWER_MS = 2000;
const MOST_NOTICES = 2;
const ANSWERS: Record<ByHand, [IconName, string]> = {
  reported: ["done", "Noted"],
  private: ["shield", "Private here: not sent"],
  noFix: ["info", "No position: not noted"],
};
const WITHDRAWN = [
  "This phone's access has been withdrawn",
  "What you record waits here. Ask your town for a new invite.",
] as const;

export function drivingScreen(drive: Drive): HTMLElement {
  const state = computed(() => {
    if (!drive.fix.value) return "Looking for GPS";
    if (drive.isPrivate.value) return "Private here";
    return drive.collecting ? "Collecting" : "Watching the road";
  });
  const lamp = el("span", { class: "lamp" });
  watch(() => {
    lamp.classList.toggle("on", Boolean(drive.fix.value) && !drive.isPrivate.value);
  });
  const heading = el(
    "h1",
    { class: "state", tabindex: -1 },
    lamp,
    live(el("span"), () => state.value),
  );
  return el(
    "div",
    { class: "screen driving" },
    el("div", { class: "bar" }, heading, button("Stop", stop)),
    windscreen(drive),
    el("div", { class: "panel" }, figures(drive), labelButtons(drive), potholeButton(drive)),
  );
}

function windscreen(drive: Drive): HTMLElement {
  const speedNow = live(el("strong"), () => {
    const speedMps = drive.fix.value?.speedMps;
    return speedMps == null ? "–" : speed(speedMps);
  });
  const shown = live(el("div", { class: "stack notices", role: "status" }), () =>
    [...notices(), ...(revoked.value ? [WITHDRAWN] : [])].slice(0, MOST_NOTICES).map(notice),
  );
  return el(
    "section",
    { class: "hero", "aria-label": "The road ahead" },
    el("p", { class: "speed" }, speedNow, SPEED_UNIT),
    landscape(),
    drive.camera?.preview,
    shown,
    warning(drive),
  );
}

function warning(drive: Drive): HTMLElement {
  const nearest = computed(() => drive.warnings.value[0]);
  const hazard = computed(() => nearest.value?.hazard);
  // The distance is outside the alert, or a screen reader would repeat it all each second.
  const alert = live(el("div", { role: "alert" }), () => {
    if (!hazard.value) return null;
    const { type } = hazard.value;
    const name = type === "pothole" || type === "bump" ? type : "crack";
    return [icon(name), el("strong", {}, `${hazardName(hazard.value)} ahead`)];
  });
  const distance = live(el("p"), () => nearest.value && nearDistance(nearest.value.aheadM));
  return shownIf(() => nearest.value, el("div", { class: "warning" }, alert, distance));
}

function figures(drive: Drive): HTMLElement {
  const figure = (name: string, read: () => string | number) =>
    el("div", {}, el("dt", {}, name), live(el("dd"), read));
  const waiting = live(el("p", { class: "waiting" }), () => {
    const failure = outbox.failure.value;
    return failure && !revoked.value ? `${cause(failure)} Finds wait on the phone.` : null;
  });
  const list = el(
    "dl",
    { class: "figures" },
    figure("driven", () => farDistance(drive.distanceM.value)),
    figure("found", () => drive.found.value),
    figure("data used", () => size(drive.bytesUsed)),
  );
  return el("div", {}, list, waiting);
}

function potholeButton(drive: Drive): HTMLElement {
  return answeringButton(
    "pothole",
    "Pothole",
    "primary giant report",
    () => ANSWERS[drive.reportByHand()],
  );
}

function labelButtons(drive: Drive): HTMLElement | false {
  const labelled = (name: IconName, title: string, label: Label) =>
    answeringButton(name, title, "tall", () => {
      drive.label(label);
      return ANSWERS.reported;
    });
  const buttons = [labelled("bump", "Bump", "bump"), labelled("unsure", "Other", "uncertain")];
  return drive.collecting && collectLabels.value && el("div", { class: "pair" }, ...buttons);
}

/** A button that shows for a moment what came of pressing it. */
function answeringButton(
  name: IconName,
  title: string,
  kind: string,
  press: () => [IconName, string],
): HTMLElement {
  const answer = signal<[IconName, string] | null>(null);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const onclick = () => {
    answer.value = press();
    if (answer.value === ANSWERS.reported) play("noted");
    clearTimeout(timer);
    timer = setTimeout(() => {
      answer.value = null;
    }, ANSWER_MS);
  };
  const made = el("button", { type: "button", class: `button ${kind}`, onclick });
  return live(made, () => {
    made.classList.toggle("answered", answer.value !== null);
    const [shownIcon, words] = answer.value ?? [name, title];
    return [icon(shownIcon), words];
  });
}

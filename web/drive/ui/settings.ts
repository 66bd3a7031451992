import { el } from "../../shared/dom";
import { areas, hazards } from "../server/hazards";
import * as settings from "../storage/settings";
import { openCollection } from "./collection";
import { icon } from "./icons";
import { fact } from "./outbox";
import { button, card, openSheet, toggle, twoLines } from "./parts";
import { counted } from "./words";

export function openSettings(): void {
  const collection = twoLines("Collection mode", "Record sensors and video, to train the models");
  openSheet("Settings", () => [
    el("h3", {}, "Warnings"),
    card(
      toggle(settings.useSound, "Sound", "A chime and a voice, five seconds before"),
      toggle(settings.warnOfCracks, "Warn of cracks", "As well as potholes and bumps"),
      fact("Stored on this phone", () =>
        areas.value.length ? counted(hazards.value.length, "site") : "none yet",
      ),
    ),
    el("h3", {}, "Data"),
    card(
      toggle(
        settings.sendEvidence,
        "Send pictures and signals",
        "So that each find can be checked. Uses more data.",
      ),
      el(
        "button",
        { type: "button", class: "row", onclick: openCollection },
        collection,
        icon("next"),
      ),
    ),
    el("h3", {}, "This phone"),
    card(fact("Known to the town as", () => settings.enrolment.value?.device ?? "")),
    el("p", { class: "aside" }, "To install the app, choose Add to Home Screen in the browser."),
    el("h3", {}, "With the screen off"),
    el(
      "p",
      { class: "aside" },
      "A web page cannot record with the screen off, or behind another app. The Sensor Logger " +
        "app can: switch on its Accelerometer, Gravity, Location and HTTP Push, and paste this " +
        "address there. It gives no warnings, and hides no trip end or zone.",
    ),
    pushAddress(),
  ]);
}

function pushAddress(): HTMLElement {
  const address = `${location.origin}/v1/sensor-logger?token=${settings.enrolment.value?.token}`;
  const copy = button("Copy the push address", async () => {
    copy.textContent = await navigator.clipboard.writeText(address).then(
      () => "Copied. Keep it to yourself.",
      () => "The browser would not copy it",
    );
  });
  return copy;
}

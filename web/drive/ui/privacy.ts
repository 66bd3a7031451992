/** Private zones, and deleting what has been sent. */

import { signal } from "@preact/signals-core";
import { el } from "../../shared/dom";
import { addZone, deleteSentData } from "../app";
import { type Place, parsePlace } from "../road/geo";
import { TRIP_END_M, type Zone } from "../road/privacy";
import { WORST_ACCURACY_M } from "../road/track";
import { formerDevices, zones } from "../storage/settings";
import { icon } from "./icons";
import { button, card, iconButton, live, openSheet, shownIf, twoLines } from "./parts";
import { cause } from "./words";

const RADII_M = [300, 500, 1000, 2000];
const LOCATE = { enableHighAccuracy: true, timeout: 30_000 };

export function openPrivacy(): void {
  const ends = twoLines(
    "Trip ends are always hidden",
    `Nothing leaves this phone from within ${TRIP_END_M} m of where you start, finish, ` +
      "or stop for five minutes, unless you only drive past.",
  );
  openSheet("Privacy", () => [
    card(el("div", { class: "row" }, icon("shield"), ends)),
    el("h3", {}, "Private zones"),
    el("p", { class: "aside" }, "Nothing from inside a zone is sent, and nor is the zone."),
    live(card(), () => zones.value.map(zoneRow)),
    zoneForm(),
    el("h3", {}, "What you have sent"),
    el(
      "p",
      { class: "aside" },
      "Your town's road staff can see the rest of each route, with its times, finds and pictures. " +
        "Other drivers see only confirmed damage.",
    ),
    deletion(),
  ]);
}

function zoneRow(zone: Zone): HTMLElement {
  const remove = () => {
    zones.value = zones.value.filter((other) => other !== zone);
  };
  const detail = `${zone.radiusM} m around ${zone.lat.toFixed(4)}, ${zone.lon.toFixed(4)}`;
  const bin = iconButton("remove", `Remove ${zone.name}`, remove);
  return el("div", { class: "row" }, twoLines(zone.name, detail), bin);
}

function zoneForm(): HTMLElement {
  const [adding, status] = [signal(false), signal("")];
  const name = el("input", { type: "text", maxlength: 40, placeholder: "Home" });
  const centre = el("input", { type: "text", placeholder: "Where I am now", autocomplete: "off" });
  const radius = el("select", {}, ...RADII_M.map((value) => el("option", { value }, `${value} m`)));
  const save = async () => {
    const typed = centre.value.trim();
    status.value = typed ? "" : "Finding where you are…";
    const place = typed ? parsePlace(typed) : await here();
    if (!place) {
      status.value = typed
        ? "Give the latitude and then the longitude, as 47.4979, 19.0402."
        : "The phone cannot tell where it is. Allow precise location, or type the place.";
      return;
    }
    [adding.value, status.value] = [false, ""];
    const zone = { ...place, name: name.value.trim() || "Home", radiusM: Number(radius.value) };
    form.reset();
    await addZone(zone);
  };
  const onsubmit = (event: Event) => {
    event.preventDefault();
    void save();
  };
  const form = el(
    "form",
    { class: "stack", onsubmit },
    el(
      "div",
      { class: "pair" },
      el("label", { class: "field" }, "Name", name),
      el("label", { class: "field" }, "Radius", radius),
    ),
    el("label", { class: "field" }, "Centre, as latitude, longitude", centre),
    live(el("p", { class: "aside", role: "status" }), () => status.value || null),
    el("button", { class: "button primary" }, "Hide this place"),
  );
  const begin = button("Add a zone", () => {
    adding.value = true;
    name.focus();
  });
  return el(
    "div",
    {},
    shownIf(() => !adding.value, begin),
    shownIf(() => adding.value, form),
  );
}

function here(): Promise<Place | null> {
  return new Promise((resolve) => {
    const found = ({ coords: { latitude, longitude, accuracy } }: GeolocationPosition) =>
      resolve(accuracy <= WORST_ACCURACY_M ? { lat: latitude, lon: longitude } : null);
    navigator.geolocation.getCurrentPosition(found, () => resolve(null), LOCATE);
  });
}

function deleted(): string {
  if (!formerDevices.value.length) return "Everything that this phone sent has been deleted.";
  return (
    "What this phone sent since it last joined has been deleted. Ask your town to delete the " +
    `rest, which it sent as ${formerDevices.value.join(" and ")}.`
  );
}

function deletion(): HTMLElement {
  const status = signal("");
  const ask = async () => {
    if (!confirm("Delete every route, report and picture from this phone's trips, for good?"))
      return;
    status.value = "Deleting…";
    status.value = await deleteSentData().then(
      deleted,
      (error) =>
        `Not deleted from the server. ${cause(error)} Try again, or ask your town to delete it.`,
    );
  };
  return el(
    "div",
    { class: "stack" },
    button("Delete all that I have sent", ask, "danger"),
    live(el("p", { role: "status" }), () => status.value || null),
  );
}

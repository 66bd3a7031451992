/** Collection mode's switches, and the files that it has made. */

import { signal } from "@preact/signals-core";
import { el } from "../../shared/dom";
import { settled } from "../app";
import { deleteRecording, listRecordings } from "../storage/recordings";
import * as settings from "../storage/settings";
import { card, iconButton, live, openSheet, shownIf, toggle, twoLines } from "./parts";
import { size } from "./words";

const LINK_LIFE_MS = 600_000;

export function openCollection(): void {
  const files = signal<File[] | null>(null);
  const list = async () => {
    await settled();
    files.value = await listRecordings();
  };
  void list();
  const options = () =>
    card(
      toggle(settings.collectVideo, "Video", "About 1.1 GB an hour"),
      toggle(settings.collectLabels, "Label buttons", "For a passenger to press, never the driver"),
      toggle(
        settings.collectWholeTrip,
        "Keep private places in the files",
        "Whoever gets a file then sees where you start and stop",
      ),
    );
  openSheet("Collection mode", () => [
    card(
      toggle(settings.collecting, "Record each drive", "Every sensor, into files on this phone"),
    ),
    shownIf(() => settings.collecting.value, options()),
    el("h3", {}, "Recordings"),
    live(card(), () => files.value?.map((file) => fileRow(file, list))),
    shownIf(
      () => files.value?.length === 0,
      el("p", { class: "aside" }, "None yet. They are never sent: you save them from here."),
    ),
  ]);
}

function fileRow(file: File, changed: () => Promise<void>): HTMLElement {
  const save = () => {
    const href = URL.createObjectURL(file);
    el("a", { href, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), LINK_LIFE_MS);
  };
  const remove = () => confirm(`Delete ${file.name}?`) && deleteRecording(file.name).then(changed);
  const kind = file.type === "text/csv" ? "Sensors" : "Video";
  return el(
    "div",
    { class: "row" },
    twoLines(`${kind}, ${size(file.size)}`, begun(file.name)),
    iconButton("save", `Save ${file.name}`, save),
    iconButton("remove", `Delete ${file.name}`, remove),
  );
}

/** The last time in a file's name, on the driver's clock. */
function begun(name: string): string {
  const time = name.replace(/.*_(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d).*/, "$1-$2-$3T$4:$5Z");
  return new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

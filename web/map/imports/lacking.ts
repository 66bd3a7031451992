/** A refusal names what a file lacks as command-line options. Here each becomes a field. */

import { el } from "../../shared/dom";
import { TYPE_NAMES } from "../../shared/sites";
import { field, select } from "../ui/parts";

const OPTION = /--([a-z]+(?:-[a-z]+)?)/g;
const EXAMPLE = /, as --[a-z-]+ [^;]*[^;.]/g; // each field has its own

const FIELDS: Record<string, [label: string, control: () => HTMLElement]> = {
  type: ["Type", () => select({}, Object.entries(TYPE_NAMES))],
  confidence: [
    "Confidence",
    () => el("input", { type: "number", min: 0, max: 1, step: "any", value: 0.8 }),
  ],
  timezone: ["Time zone", zoneChooser],
  "date-order": [
    "Date order",
    () =>
      select({}, [
        ["dmy", "Day first: 31/12"],
        ["mdy", "Month first: 12/31"],
      ]),
  ],
  time: ["Time", () => el("input", { placeholder: "2026-05-31T14:00Z" })],
  start: ["Start", () => el("input", { placeholder: "2026-05-31T14:00Z" })],
};

export function fieldsFor(refusal: string): HTMLElement[] {
  const named = new Set([...refusal.matchAll(OPTION)].map(([, option]) => option));
  return Object.entries(FIELDS)
    .filter(([option]) => named.has(option))
    .map(([option, [label, control]]) =>
      field(label, Object.assign(control(), { name: option.replace("-", "_") })),
    );
}

export function inFieldNames(refusal: string): string {
  return refusal
    .replace(EXAMPLE, "")
    .replace(OPTION, (whole, option) =>
      Object.hasOwn(FIELDS, option) ? `“${FIELDS[option]?.[0]}”` : whole,
    );
}

function zoneChooser(): HTMLElement {
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = new Set([here, "UTC", ...Intl.supportedValuesOf("timeZone")]);
  return select(
    {},
    [...zones].map((zone) => [zone, zone.replaceAll("_", " ")]),
  );
}

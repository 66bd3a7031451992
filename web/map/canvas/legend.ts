import { type Child, el } from "../../shared/dom";
import type { Layer } from "../view";
import { label } from "../words";
import { drawGroup } from "./groups";
import { COLOURS, keptPicture, type Look, markerPicture } from "./markers";
import { CONDITION_WIDTHS, PLAIN_ROAD, ROUGHNESS, type Stroke, SURFACE_COLOURS } from "./roads";
import { DRIVEN_COLOUR } from "./style";

type Entry = [picture: HTMLElement, meaning: string];

export function legend(layer: Layer, grouped: boolean, isOperator: boolean): Child[] {
  const marker = (look: Partial<Look>) =>
    markerPicture({ type_1: "pothole", status: "confirmed", severity: null, work: null, ...look });
  const ring = keptPicture("ring", () => drawGroup([0, 3, 3, 2, 2, 2, 0]));
  const severities = [1, 2, 3, 4, 5].map((severity) => {
    const step = el("span", {}, severity);
    step.style.background = COLOURS[severity] as string;
    return step;
  });
  return [
    group("Severity, slight to severe", []),
    el("div", { class: "ramp" }, ...severities),
    grouped
      ? group("Groups", [
          [ring, "Sites"],
          [square(COLOURS[6] as string, 1), "Closed"],
        ])
      : group("Type", [
          [marker({}), "Pothole"],
          [marker({ type_1: "crack" }), "Crack"],
          [marker({ type_1: "bump" }), "Bump"],
          [square(COLOURS[0] as string, 1), "No severity"],
        ]),
    isOperator &&
      !grouped &&
      group("Status", [
        [marker({ severity: 4 }), "Confirmed"],
        [marker({ severity: 4, status: "candidate" }), "Candidate"],
        [marker({ severity: 4, work: "scheduled" }), "Scheduled"],
        [marker({ status: "repaired" }), "Repaired"],
        [marker({ status: "repaired", work: "awaiting_verification" }), "Unverified"],
        [marker({ status: "dismissed" }), "Dismissed"],
      ]),
    ...LAYER_KEYS[layer](),
  ];
}

const LAYER_KEYS: Record<Layer, () => HTMLElement[]> = {
  none: () => [],
  roughness: () => [
    group(
      "Roughness",
      Object.entries(ROUGHNESS).map(([grade, stroke]) => [line(stroke), label(grade)]),
    ),
  ],
  pavement: () => [
    group(
      "Surface",
      Object.entries(SURFACE_COLOURS).map(([name, colour]) => [
        line({ colour, width: 4 }),
        label(name),
      ]),
    ),
    group(
      "Condition",
      Object.entries(CONDITION_WIDTHS).map(([name, width]) => [
        line({ colour: "#7b8794", width }),
        label(name),
      ]),
    ),
  ],
  coverage: () => [
    group("Passes by phones", [
      [el("span", { class: "swatch hatched" }), "Never driven"],
      [square(DRIVEN_COLOUR, 0.1), "1 to 4"],
      [square(DRIVEN_COLOUR, 0.22), "5 to 24"],
      [square(DRIVEN_COLOUR, 0.36), "25 or more"],
      [road(), "Measured street"],
    ]),
  ],
};

function group(title: string, entries: Entry[]): HTMLElement {
  const items = entries.map((entry) => el("li", {}, ...entry));
  return el("div", {}, el("h3", {}, title), items.length > 0 && el("ul", {}, ...items));
}

function line({ colour, width }: Stroke): HTMLElement {
  const swatch = el("span", { class: "swatch" });
  Object.assign(swatch.style, { background: colour, height: `${width}px` });
  return swatch;
}

function road(): HTMLElement {
  const swatch = line(PLAIN_ROAD);
  swatch.style.outline = `1px solid ${PLAIN_ROAD.kerb}`;
  return swatch;
}

function square(colour: string, opacity: number): HTMLElement {
  const swatch = el("span", { class: "swatch" });
  Object.assign(swatch.style, { background: colour, opacity });
  return swatch;
}

/** All that a link to the map can say, and how the address's fragment spells it. */

import { type DamageType, type Status, TYPE_NAMES } from "../shared/sites";

export const STATUSES: Status[] = ["confirmed", "candidate", "repaired", "dismissed"];
export const TYPES = Object.keys(TYPE_NAMES) as DamageType[];
export const LAYERS = ["none", "roughness", "pavement", "coverage"] as const;
export const REPAIR_DAYS = [30, 90, 365];

export type Layer = (typeof LAYERS)[number];
export type Camera = [zoom: number, lat: number, lon: number];
export type Box = [west: number, south: number, east: number, north: number];

export interface View {
  page: "map" | "devices" | "import";
  at: Camera | null;
  site: number | null;
  list: "work" | "repairs";
  days: number;
  layer: Layer;
  status: Status[];
  /** Empty for every type. */
  type: DamageType[];
  /** Empty for every site. */
  work: "scheduled"[];
  severity: number;
  /** Local dates, as 2026-05-31, or empty. */
  since: string;
  until: string;
}

export const NO_FILTERS = {
  status: ["confirmed", "candidate", "repaired"],
  type: [],
  work: [],
  severity: 1,
  since: "",
  until: "",
} satisfies Partial<View>;
export const FILTERS = Object.keys(NO_FILTERS) as (keyof typeof NO_FILTERS)[];

const DEFAULTS: View = {
  page: "map",
  at: null,
  site: null,
  list: "work",
  days: 30,
  layer: "none",
  ...NO_FILTERS,
};

/** A part that makes no sense gets its default, so that a mangled link still opens. */
export function parseView(fragment: string): View {
  const given = new URLSearchParams(fragment.replace(/^#/, ""));
  const text = (name: keyof View) => given.get(name) ?? "";
  const one = <Name extends keyof View>(name: Name, allowed: readonly View[Name][]) =>
    allowed.find((value) => String(value) === text(name)) ?? DEFAULTS[name];
  const some = <Item extends string>(name: keyof View, allowed: Item[]) =>
    allowed.filter((value) => text(name).split(",").includes(value));
  const status = some("status", STATUSES);
  return {
    page: one("page", ["devices", "import"]),
    at: parseCamera(text("at")),
    site: /^[1-9]\d{0,14}$/.test(text("site")) ? Number(text("site")) : null,
    list: one("list", ["repairs"]),
    days: one("days", REPAIR_DAYS),
    layer: one("layer", LAYERS),
    status: status.length ? status : DEFAULTS.status,
    type: some("type", TYPES),
    work: some("work", ["scheduled"]),
    severity: one("severity", [2, 3, 4, 5]),
    since: parseDate(text("since")),
    until: parseDate(text("until")),
  };
}

export function fragmentOf(view: Partial<View>): string {
  const names = (Object.keys(DEFAULTS) as (keyof View)[]).filter((name) => name in view);
  const parts = names
    .filter((name) => !isDefault(view, name))
    .map((name) => `${name}=${view[name]}`);
  return `#${parts.join("&")}`;
}

export function isDefault(view: Partial<View>, name: keyof View): boolean {
  return String(view[name]) === String(DEFAULTS[name]);
}

/** The open statuses among those that are shown, or if there are none, all that are shown. */
export function workStatuses({ status }: View): Status[] {
  return status.some(isOpen) ? status.filter(isOpen) : status;
}

export function isOpen(status: Status): boolean {
  return status === "confirmed" || status === "candidate";
}

/** The filters as the API names them. */
export function siteQuery(view: View, box: Box | null): Record<string, string> {
  const instant = (date: string, time: string) => date && new Date(`${date}T${time}`).toISOString();
  const query = {
    bbox: box?.join() ?? "",
    status: view.status.join(),
    type: view.type.join(),
    work: view.work.join(),
    min_severity: view.severity > 1 ? String(view.severity) : "",
    since: instant(view.since, "00:00:00"),
    until: instant(view.until, "23:59:59.999"),
  };
  return Object.fromEntries(Object.entries(query).filter(([, value]) => value));
}

/** A failed repair is an open site again, so a filter on status or work would hide it. */
export function repairQuery(view: View, box: Box | null): Record<string, string> {
  return { ...siteQuery({ ...view, status: [], work: [] }, box), days: `${view.days}` };
}

function parseCamera(text: string): Camera | null {
  const [zoom = Number.NaN, lat = Number.NaN, lon = Number.NaN] = text
    .split(",")
    .map(Number.parseFloat);
  const onEarth = zoom >= 0 && zoom <= 22 && Math.abs(lat) <= 90 && Math.abs(lon) <= 180;
  return onEarth ? [zoom, lat, lon] : null;
}

function parseDate(text: string): string {
  return /^(19[7-9]|2\d\d)\d-\d\d-\d\d$/.test(text) && Date.parse(text) ? text : "";
}

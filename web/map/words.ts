/** Values in the words and formats that the pages show. */

import { type Site, type SiteProperties, TYPE_NAMES } from "../shared/sites";

export const SEVERITY_NAMES = ["Not measured", "Slight", "Minor", "Moderate", "Serious", "Severe"];

const NUMBER = new Intl.NumberFormat();
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const UTC_DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const RELATIVE = new Intl.RelativeTimeFormat("en");
const COMPASS = "north north-east east south-east south south-west west north-west".split(" ");

export const number = (value: number) => NUMBER.format(value);
export const day = (time: string | number) => DAY.format(new Date(time));
export const utcDay = (time: string) => UTC_DAY.format(new Date(time));
export const moment = (time: string) => MOMENT.format(new Date(time));
export const percent = (share: number) => `${Math.round(share * 100)}%`;
export const compass = (degrees: number) => COMPASS[Math.round(degrees / 45) % 8];

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${number(count)} ${count === 1 ? one : many}`;
}

export function ago(time: string, nowMs = Date.now()): string {
  const minutes = Math.floor((nowMs - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return RELATIVE.format(-minutes, "minute");
  if (minutes < 48 * 60) return RELATIVE.format(-Math.floor(minutes / 60), "hour");
  return minutes < 60 * 1440 ? RELATIVE.format(-Math.floor(minutes / 1440), "day") : day(time);
}

/** "not_our_road" as "Not our road". */
export function label(name: string): string {
  return capital(name.replaceAll("_", " "));
}

export function sentence(text: string): string {
  // One that starts with a file's or a field's name keeps that name as it is.
  return (/^[a-z]+ /.test(text) ? capital(text) : text) + (/[.?!]$/.test(text) ? "" : ".");
}

export function causeOf(error: unknown): string {
  return sentence(error instanceof Error ? error.message : String(error));
}

export function typeName(site: SiteProperties): string {
  return site.type_1 ? TYPE_NAMES[site.type_1] : "Damage";
}

export function coordinates(site: Site): string {
  const [lon, lat] = site.geometry.coordinates;
  return `${lat.toFixed(5)}, ${lon.toFixed(5)}`;
}

export function place(site: Site): string {
  return site.properties.address || coordinates(site);
}

function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

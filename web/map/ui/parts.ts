/** Small pieces that several pages use. */

import { type Attributes, byId, type Child, el, fill } from "../../shared/dom";
import { causeOf } from "../words";
import { type IconName, icon } from "./icons";

const TOAST_MS = 5000;

export interface Page {
  element: HTMLElement;
  /** Called each time that the page comes into view. */
  shown(): void;
}

export type Tone = "plain" | "info" | "good" | "warn" | "bad";

export function brand(): HTMLElement {
  const logo = el("img", { src: "/icon.svg", alt: "", width: 28, height: 28 });
  return el("div", { class: "brand" }, logo, el("span", {}, "roadwatch"));
}

export function tag(text: string, tone: Tone = "plain"): HTMLElement {
  return el("span", { class: `tag ${tone}` }, text);
}

export function button(text: string, onclick: () => unknown, look = "", picture?: IconName) {
  const attributes = { type: "button", class: `button ${look}`, onclick };
  return el("button", attributes, picture && icon(picture), text);
}

export function iconButton(picture: IconName, name: string, onclick: () => unknown) {
  const attributes = { type: "button", class: "button quiet", title: name, "aria-label": name };
  return el("button", { ...attributes, onclick }, icon(picture));
}

export function field(name: string, control: HTMLElement): HTMLElement {
  return el("label", { class: "field" }, name, control);
}

export function select(attributes: Attributes, choices: [value: string | number, name: string][]) {
  return el("select", attributes, ...choices.map(([value, name]) => el("option", { value }, name)));
}

/** A bar that repeats a number beside it, so it is hidden from screen readers. */
export function meter(share: number): HTMLElement {
  const filled = el("span");
  filled.style.width = `${Math.round(share * 100)}%`;
  return el("span", { class: "meter", "aria-hidden": "true" }, filled);
}

export function table(name: string, headers: string[], rows: Child[][]): HTMLElement {
  const row = (cells: Child[]) =>
    el("tr", {}, ...cells.map((cell, at) => el("td", { "data-name": headers[at] }, cell)));
  return el(
    "table",
    { "aria-label": name },
    el("thead", {}, el("tr", {}, ...headers.map((header) => el("th", { scope: "col" }, header)))),
    el("tbody", {}, ...rows.map(row)),
  );
}

export function emptyState(title: string, ...content: Child[]): HTMLElement {
  return el("div", { class: "empty" }, el("strong", {}, title), ...content);
}

export function failure(title: string, error: unknown, retry: () => unknown): HTMLElement {
  const state = emptyState(title, el("p", {}, causeOf(error)), button("Try again", retry));
  state.prepend(icon("warning"));
  state.role = "alert";
  return state;
}

export function toast(text: string): void {
  const note = el("p", {}, text);
  fill(byId("toasts"), note);
  setTimeout(() => note.remove(), TOAST_MS);
}

export async function copy(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    toast("Link copied.");
  } catch {
    prompt("Copy this link:", text); // only HTTPS pages have a clipboard
  }
}

/** Like `fill`, but the keyboard stays on the control in the same place. */
export function refill(parent: HTMLElement, ...children: Child[]): void {
  const controls = () => [...parent.querySelectorAll<HTMLElement>("a, button, input, [tabindex]")];
  const at = controls().indexOf(document.activeElement as HTMLElement);
  fill(parent, ...children);
  if (at >= 0) (controls()[at] ?? controls().at(-1))?.focus({ preventScroll: true });
}

/** What the screens are built from. */

import { effect, type Signal, untracked } from "@preact/signals-core";
import { type Child, el, fill } from "../../shared/dom";
import { type IconName, icon } from "./icons";

let scope: (() => void)[] = [];

/** Runs `build`, and gives a function that ends every `watch` which it began. */
export function scoped(build: () => void): () => void {
  const [outer, own] = [scope, [] as typeof scope];
  scope = own;
  try {
    untracked(build);
  } finally {
    scope = outer;
  }
  return () => {
    for (const end of own) end();
  };
}

/** Runs `update` now, and whenever a signal that it read changes. */
export function watch(update: () => void): void {
  scope.push(effect(update));
}

/** An element whose children follow the signals that `render` reads. */
export function live<Made extends Element>(element: Made, render: () => Child | Child[]): Made {
  watch(() => fill(element, ...[render()].flat()));
  return element;
}

export function shownIf<Made extends HTMLElement>(wanted: () => unknown, element: Made): Made {
  watch(() => {
    element.hidden = !wanted();
  });
  return element;
}

export function button(label: string, onclick: () => unknown, kind = ""): HTMLButtonElement {
  return el("button", { type: "button", class: `button ${kind}`, onclick }, label);
}

export function iconButton(name: IconName, label: string, onclick: () => unknown): HTMLElement {
  const attributes = { type: "button", class: "icon-button", "aria-label": label, onclick };
  return el("button", attributes, icon(name));
}

export function twoLines(title: Child, detail: Child): HTMLElement {
  return el("span", { class: "lines" }, el("strong", {}, title), el("small", {}, detail));
}

export function toggle(
  setting: Signal<boolean>,
  title: string,
  detail: string,
  name?: IconName,
): HTMLElement {
  const input = el("input", { type: "checkbox", role: "switch" });
  input.onchange = () => {
    setting.value = input.checked;
  };
  watch(() => {
    input.checked = setting.value;
  });
  return el("label", { class: "row" }, name && icon(name), twoLines(title, detail), input);
}

export function notice([title, detail]: readonly [string, string]): HTMLElement {
  return el("div", { class: "notice" }, icon("info"), twoLines(title, detail));
}

export function card(...rows: Child[]): HTMLElement {
  return el("div", { class: "card" }, ...rows);
}

/** A page over the page. The phone's Back gesture and Escape both close it. */
export function openSheet(title: string, build: () => Child[]): void {
  const dialog = el("dialog", { class: "sheet", "aria-label": title });
  const end = scoped(() => {
    const close = iconButton("close", "Close", () => dialog.close());
    const body = el("div", { class: "sheet-body", tabindex: 0 }, ...build());
    fill(dialog, el("div", { class: "bar" }, el("h2", {}, title), close), body);
  });
  dialog.onclose = () => {
    end();
    dialog.remove();
  };
  document.body.append(dialog);
  dialog.showModal();
}

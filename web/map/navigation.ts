/** The current view. It lives in the address, so that every view has a link and Back works. */

import { type Attributes, type Child, el } from "../shared/dom";
import { fragmentOf, parseView, type View } from "./view";

type Listener = (how: { fromAddress: boolean }) => void;

let current = parseView("");
const listeners: [(keyof View)[], Listener][] = [];

export function view(): View {
  return current;
}

export function followAddress(): void {
  current = parseView(location.hash);
  addEventListener("hashchange", () => become(parseView(location.hash), true));
}

export function onChange(names: (keyof View)[], listener: Listener): void {
  listeners.push([names, listener]);
}

/** Another page or site is a step that Back undoes. A pan or a filter is not. */
export function go(changes: Partial<View>): void {
  const fragment = fragmentOf({ ...current, ...changes });
  const next = parseView(fragment);
  const isStep = next.page !== current.page || next.site !== current.site;
  history[isStep ? "pushState" : "replaceState"](null, "", fragment === "#" ? "/" : fragment);
  become(next, false);
}

/** A real link, for a new tab, that keeps the rest of the view when it is followed in this one. */
export function linkTo(changes: Partial<View>, attributes: Attributes, ...children: Child[]) {
  function onclick(event: MouseEvent): void {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  }
  return el("a", { href: fragmentOf(changes), onclick, ...attributes }, ...children);
}

function become(next: View, fromAddress: boolean): void {
  const before = current;
  current = next;
  for (const [names, listener] of listeners) {
    if (names.some((name) => String(before[name]) !== String(next[name]))) {
      listener({ fromAddress });
    }
  }
}

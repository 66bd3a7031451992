/** The pages that stand in for the map: no key, or no server. */

import { type Child, el } from "../shared/dom";
import { keepKey, session, tryKey } from "./session";
import { brand } from "./ui/parts";
import { causeOf, sentence } from "./words";

export function signInPage(refusal: string | null): HTMLElement {
  const key = el("input", {
    type: "password",
    autocomplete: "current-password",
    placeholder: "rwk_…",
    required: true,
    autofocus: true,
  });
  const stay = el("input", { type: "checkbox", checked: true });
  const fault = el("p", { class: "fault", role: "alert" }, refusal);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    fault.textContent = await tryKey(key.value.trim()).catch(causeOf);
    if (fault.textContent) return key.select();
    keepKey(stay.checked);
    location.reload();
  }

  return gate(
    "Sign in",
    el(
      "form",
      { class: "stack", onsubmit: submit },
      el("label", { class: "field" }, "Operator key", key),
      el("label", { class: "check" }, stay, "Stay signed in on this device"),
      fault,
      el("button", { class: "button primary" }, "Open the map"),
    ),
    el(
      "p",
      { class: "hint" },
      "No key yet? Make one with ",
      el("code", {}, "roadwatch key add NAME"),
    ),
    session.config.public_sites && el("a", { href: "/" }, "See the public map"),
  );
}

export function unreachablePage(cause: string): HTMLElement {
  return gate(
    "The map cannot open",
    el("p", { role: "alert" }, sentence(cause)),
    el("button", { class: "button primary", onclick: () => location.reload() }, "Try again"),
  );
}

function gate(title: string, ...content: Child[]): HTMLElement {
  const card = el("div", { class: "card stack" }, brand(), el("h1", {}, title), ...content);
  return el("main", { class: "gate" }, card);
}

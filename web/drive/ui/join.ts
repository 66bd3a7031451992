/** The screens of a phone that cannot drive yet. */

import { type Child, el } from "../../shared/dom";
import { join, joinFailure, joining } from "../app";
import { pendingInvite } from "../storage/settings";
import { landscape } from "./icons";
import { live, watch } from "./parts";
import { cause } from "./words";

// Made once: on a first visit, the signal may be gone by the time that it is shown again.
const logo = el("img", { src: "/drive/icon.svg", alt: "", width: 32, height: 32 });

export function brandBar(...controls: Child[]): HTMLElement {
  return el(
    "div",
    { class: "bar" },
    el("span", { class: "brand" }, logo, "roadwatch"),
    ...controls,
  );
}

export function hero(title: Child, ...below: Child[]): HTMLElement {
  const words = el("div", { class: "hero-words" }, el("h1", { tabindex: -1 }, title), ...below);
  return el("section", { class: "hero" }, words, landscape());
}

export function messageScreen(title: string, detail: string, ...controls: Child[]): HTMLElement {
  const panel = controls.length > 0 && el("div", { class: "panel" }, ...controls);
  return el("div", { class: "screen" }, brandBar(), hero(title, el("p", {}, detail)), panel);
}

export function joinScreen(): HTMLElement {
  const detail = "Scan your town's QR code with the phone's camera, or paste its invite here.";
  return messageScreen("Help mend the roads you drive", detail, inviteForm());
}

export function inviteForm(): HTMLElement {
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const input = el("input", { type: "text", required: true, maxlength: 500, ...plain });
  input.value = pendingInvite.value ?? "";
  const submit = live(el("button", { class: "button primary" }), () =>
    joining.value ? "Joining…" : "Join",
  );
  watch(() => {
    submit.disabled = joining.value;
  });
  const onsubmit = (event: Event) => {
    event.preventDefault();
    void join(input.value.replace(/.*invite=/, "").trim());
  };
  return el(
    "form",
    { class: "stack", onsubmit },
    live(el("p", { class: "failure", role: "alert" }), () =>
      joinFailure.value ? cause(joinFailure.value) : null,
    ),
    el("label", { class: "field" }, "Invite link or code", input),
    submit,
  );
}

import { el } from "../../shared/dom";
import { TYPE_NAMES } from "../../shared/sites";
import { go, onChange, view } from "../navigation";
import { session } from "../session";
import { button, field, select } from "../ui/parts";
import { FILTERS, isDefault, NO_FILTERS, STATUSES, TYPES } from "../view";
import { label, SEVERITY_NAMES } from "../words";

/** The button that unfolds the filters, and the filters. */
export function filters(): [HTMLElement, HTMLElement] {
  const chips = (name: "status" | "type" | "work", choices: [string, string][]) =>
    el(
      "fieldset",
      { class: "chips" },
      el("legend", {}, label(name)),
      ...choices.map(([value, text]) =>
        el("label", {}, el("input", { type: "checkbox", name, value }), text),
      ),
    );
  const atLeast = [2, 3, 4, 5].map((least): [number, string] => [
    least,
    `${least}${least < 5 ? " or more" : ""}: ${SEVERITY_NAMES[least]}`,
  ]);
  const severity = select({}, [[1, "Any"], ...atLeast]);
  const [since, until] = [el("input", { type: "date" }), el("input", { type: "date" })];
  const clear = button("Clear filters", () => go(NO_FILTERS), "quiet");
  const form = el(
    "form",
    { class: "filters", id: "filters", "aria-label": "Filters", hidden: true, onchange: apply },
    chips(
      "type",
      TYPES.map((type) => [type, TYPE_NAMES[type]]),
    ),
    session.operator &&
      chips(
        "status",
        STATUSES.map((status) => [status, label(status)]),
      ),
    session.operator && chips("work", [["scheduled", "Scheduled only"]]),
    el("div", { class: "pair" }, field("Seen from", since), field("Seen until", until)),
    el("div", { class: "pair" }, field("Severity", severity), clear),
  );
  const count = el("span", { class: "count" });
  const toggle = button("Filters", () => unfold(Boolean(form.hidden)), "", "filter");
  toggle.setAttribute("aria-controls", form.id);
  toggle.append(count);

  function unfold(isOpen: boolean): void {
    [form.hidden, toggle.ariaExpanded] = [!isOpen, String(isOpen)];
  }

  function apply(): void {
    const ticked = <Value extends string>(name: string, values: Value[]) =>
      values.filter((value) => new FormData(form).getAll(name).includes(value));
    const status = ticked("status", STATUSES);
    go({
      type: ticked("type", TYPES),
      work: ticked("work", ["scheduled"]),
      status: status.length ? status : view().status, // the last one stays ticked
      severity: Number(severity.value),
      since: since.value,
      until: until.value,
    });
    show();
  }

  function show(): void {
    const current = view();
    const chosen: string[] = [...current.status, ...current.type, ...current.work];
    for (const box of form.querySelectorAll<HTMLInputElement>("[type=checkbox]")) {
      box.checked = chosen.includes(box.value);
    }
    severity.value = String(current.severity);
    // A year that is half typed is not a filter yet, and must not be wiped.
    if (document.activeElement !== since) since.value = current.since;
    if (document.activeElement !== until) until.value = current.until;
    count.textContent = String(FILTERS.filter((name) => !isDefault(current, name)).length || "");
  }

  onChange(FILTERS, show);
  show();
  unfold(false);
  return [toggle, form];
}

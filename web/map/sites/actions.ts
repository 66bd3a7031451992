/** What an operator can do to one site or to many. */

import { type Child, el } from "../../shared/dom";
import type { Site, SiteProperties } from "../../shared/sites";
import { api } from "../session";
import { ask } from "../ui/dialog";
import { button, field, select, toast } from "../ui/parts";
import { isOpen } from "../view";
import { counted, label } from "../words";

interface Action {
  name: string;
  verb: string;
  outcome: string;
  effect: string;
  suits(site: SiteProperties, isDecided: boolean): boolean;
  fields?(sites: Site[]): Child[];
}

const REASONS = ["false_alarm", "will_not_fix", "not_our_road", "duplicate", "other"];

const ACTIONS: Action[] = [
  {
    name: "schedule",
    verb: "Schedule",
    outcome: "scheduled",
    effect: "It stays on the list, marked as planned work.",
    suits: (site) => isOpen(site.status) && site.work === null,
  },
  {
    name: "repair",
    verb: "Mark repaired",
    outcome: "marked repaired",
    effect: "Traffic will verify the repair, or reopen the site if the damage is still there.",
    suits: (site) => isOpen(site.status),
    fields: (sites) => {
      const foundMs = Math.max(...sites.map(({ properties }) => Date.parse(properties.first_seen)));
      const days = { value: today(), min: localDay(Math.min(foundMs, Date.now())), max: today() };
      return [field("Repaired on", el("input", { type: "date", name: "date", ...days }))];
    },
  },
  {
    name: "confirm",
    verb: "Confirm",
    outcome: "confirmed",
    effect: "It counts as certain, and drivers are warned of it.",
    suits: (site) => site.status === "candidate" || site.status === "dismissed",
  },
  {
    // On a repaired site, "Confirm" would be read as saying that the repair held.
    name: "confirm",
    verb: "Repair failed",
    outcome: "put back on the work list",
    effect:
      "The damage is still there. The site goes back on the work list, and drivers are warned of it.",
    suits: (site) => site.status === "repaired",
  },
  {
    name: "unschedule",
    verb: "Unschedule",
    outcome: "unscheduled",
    effect: "It is no longer marked as planned work.",
    suits: (site) => site.work === "scheduled",
  },
  {
    name: "dismiss",
    verb: "Dismiss",
    outcome: "dismissed",
    effect: "It leaves the list for good, and drivers are no longer warned of it.",
    suits: (site) => isOpen(site.status),
    fields: () => [
      field(
        "Reason",
        select(
          { name: "reason" },
          REASONS.map((reason) => [reason, label(reason)]),
        ),
      ),
    ],
  },
  {
    name: "reopen",
    verb: "Undo decision",
    outcome: "had its last decision undone",
    effect:
      "A repair that you called failed stands again. Otherwise the evidence decides the status.",
    suits: (_, isDecided) => isDecided,
  },
  {
    name: "note",
    verb: "Add note",
    outcome: "given a note",
    effect: "The note goes into the history.",
    suits: () => true,
  },
];

/** A button for each action that suits any of the sites. It acts only on those that it suits. */
export function actionButtons(sites: Site[], done: () => void, isDecided = false): HTMLElement[] {
  const buttons = ACTIONS.flatMap((action) => {
    const suited = sites.filter((site) => action.suits(site.properties, isDecided));
    const open = () => askToAct(action, suited, sites.length - suited.length, done);
    return suited.length ? [button(action.verb, open)] : [];
  });
  if (sites.some((site) => isOpen(site.properties.status))) buttons[0]?.classList.add("primary");
  return buttons;
}

function askToAct(action: Action, sites: Site[], leftOut: number, done: () => void): void {
  const whom = sites.length === 1 ? `site ${sites[0]?.id}` : counted(sites.length, "site");
  const isNote = action.name === "note";
  const note = el("textarea", { name: "note", rows: 2, maxlength: 2000, required: isNote });
  ask({
    title: `${action.verb}: ${whom}`,
    verb: action.verb,
    content: [
      el(
        "p",
        { class: "hint" },
        sites.length === 1 ? action.effect : `For each: ${action.effect}`,
        leftOut > 0 && ` This does not apply to ${leftOut} of those selected.`,
      ),
      ...(action.fields?.(sites) ?? []),
      field(isNote ? "Note" : "Note (optional)", note),
    ],
    async submit({ date, ...answers }) {
      // The end of that day: a jolt from its morning must not count against the repair.
      const time =
        date && date !== today() ? new Date(`${date}T23:59:59`).toISOString() : undefined;
      const json = { action: action.name, sites: sites.map(({ id }) => id), time, ...answers };
      await api("/v1/site-actions", { json });
      toast(`${label(whom)} ${action.outcome}.`);
      done();
    },
  });
}

export function askForDepth(site: Site, done: () => void): void {
  const limits = { min: 0.1, max: 100, step: 0.1, required: true };
  const use = "With enough of these, other potholes get an estimate from their jolts.";
  ask({
    title: `Measured depth: site ${site.id}`,
    verb: "Save",
    content: [
      el("p", { class: "hint" }, use),
      field("Depth in cm", el("input", { type: "number", name: "depth", ...limits })),
    ],
    async submit({ depth }) {
      const depths = [{ site: site.id, depth_cm: Number(depth) }];
      await api("/v1/calibration/depth", { json: { depths } });
      done();
    },
  });
}

function today(): string {
  return localDay(Date.now());
}

function localDay(timeMs: number): string {
  return new Date(timeMs - new Date(timeMs).getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 10);
}

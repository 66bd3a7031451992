/** The two lists beside the map: what to repair first, and how repairs have fared. */

import { type Child, el } from "../../shared/dom";
import type { Site } from "../../shared/sites";
import { go, view } from "../navigation";
import { api, session } from "../session";
import { meter, select, type Tone, tag } from "../ui/parts";
import { type Box, isOpen, REPAIR_DAYS, repairQuery, siteQuery, workStatuses } from "../view";
import { ago, counted, number, percent } from "../words";
import { statusTag } from "./status";

export interface Rank {
  priority: number;
  severity: number;
  certainty: number;
  traffic: number;
}

export interface Entry {
  site: Site;
  detail: string;
  badge: Child;
  trailing?: Child;
  rank?: Rank;
}

export interface Listing {
  /** The server's reply, to tell whether anything has changed. */
  reply: unknown;
  /** As the API names them, and with no box. */
  filters: Record<string, string>;
  count: number;
  heading: string;
  introduction: Child;
  entries: Entry[];
  whenEmpty: string;
}

type Outcome = "failed" | "awaiting" | "held";

const OUTCOMES: Record<Outcome, [name: string, tone: Tone]> = {
  held: ["Held", "good"],
  awaiting: ["Unverified", "info"],
  failed: ["Failed", "bad"],
};

export async function workList(
  box: Box | null,
  limit: number,
  signal: AbortSignal,
): Promise<Listing> {
  const status = workStatuses(view());
  const filtered = { ...view(), status };
  const query = new URLSearchParams({ ...siteQuery(filtered, box), limit: `${limit}` });
  type Reply = { count: number; sites: (Rank & { site: Site; evidence: string })[] };
  const reply = await api<Reply>(`/v1/work-list?${query}`, { signal });
  return {
    reply,
    filters: siteQuery(filtered, null),
    count: reply.count,
    heading: `${counted(reply.count, status.some(isOpen) ? "open site" : "closed site")} in view`,
    introduction: reply.count > 0 && rankingExplained(),
    entries: reply.sites.map(({ site, evidence, ...rank }) => ({
      site,
      detail: evidence,
      badge:
        (site.properties.status !== "confirmed" || site.properties.work) &&
        statusTag(site.properties),
      trailing: el(
        "span",
        { class: "priority", title: rankInWords(rank) },
        el("span", { class: "unseen" }, "Priority "),
        Math.round(rank.priority),
        meter(rank.priority / 100),
      ),
      rank,
    })),
    whenEmpty: "Nothing to repair here",
  };
}

export async function repairList(
  box: Box | null,
  limit: number,
  signal: AbortSignal,
): Promise<Listing> {
  const query = new URLSearchParams({ ...repairQuery(view(), box), limit: `${limit}` });
  const { days, ...filters } = repairQuery(view(), null);
  type Reply = {
    counts: Record<Outcome, number>;
    sites: { site: Site; outcome: Outcome; repaired: string }[];
  };
  const reply = await api<Reply>(`/v1/repairs?${query}`, { signal });
  const count = reply.counts.held + reply.counts.awaiting + reply.counts.failed;
  const period = select(
    { "aria-label": "Period", onchange: () => go({ days: Number(period.value) }) },
    REPAIR_DAYS.map((choice) => [choice, `Made in the last ${choice} days`]),
  );
  period.value = String(days);
  const tiles = Object.entries(OUTCOMES).map(([outcome, [name, tone]]) =>
    el("li", { class: tone }, el("strong", {}, number(reply.counts[outcome as Outcome])), name),
  );
  return {
    reply,
    filters,
    count,
    heading: `${counted(count, "repair")} in view`,
    introduction: el(
      "div",
      { class: "stack outcomes" },
      period,
      el("ul", {}, ...tiles),
      el("p", { class: "hint" }, "A repair has held once traffic passes without finding it."),
    ),
    entries: reply.sites.map(({ site, outcome, repaired }) => ({
      site,
      detail: `Repaired ${ago(repaired)}`,
      badge: tag(...OUTCOMES[outcome]),
    })),
    whenEmpty: "No repairs recorded here",
  };
}

export function rankInWords({ priority, severity, certainty, traffic }: Rank): string {
  const factors = `severity ${percent(severity)} × certainty ${percent(certainty)} × traffic ${percent(traffic)}`;
  return `Priority ${Math.round(priority)} = ${factors}`;
}

function rankingExplained(): HTMLElement {
  const term = (name: string, text: string) => el("li", {}, el("strong", {}, `${name} `), text);
  const confirmer = session.operator ? "you confirm" : "the town confirms";
  return el(
    "details",
    { class: "ranking" },
    el("summary", {}, "Ranked by severity × certainty × traffic"),
    el(
      "ul",
      {},
      term("Severity", "is 20% for each step from 1 to 5. One that is not measured counts as 3."),
      term("Certainty", `is the chance that the damage is there, or 100% once ${confirmer} it.`),
      term(
        "Traffic",
        "is 50% with no passes by phones, 75% with 20, and nears 100% with more. It is 100% once they show that a recorded repair has failed.",
      ),
      term("Bumps", "are usually built on purpose, and are listed only if you filter for them."),
    ),
  );
}

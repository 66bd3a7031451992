/** All that is known of one site, as the sections of its panel. */

import { type Child, el } from "../../shared/dom";
import { type Site, type SiteProperties, TYPE_NAMES } from "../../shared/sites";
import { session } from "../session";
import { meter } from "../ui/parts";
import {
  ago,
  compass,
  coordinates,
  counted,
  day,
  label,
  moment,
  percent,
  SEVERITY_NAMES,
  utcDay,
} from "../words";
import { chart, type Day } from "./chart";
import { type Rank, rankInWords } from "./lists";

interface Event {
  time: string;
  event: string;
  actor: string;
  note: string | null;
}

/** A visitor to a public map gets only `site`. */
export interface Story {
  site: Site;
  explanation?: string;
  has_crop?: boolean;
  decided?: boolean;
  failed_repairs?: string[];
  days?: Day[];
  history?: Event[];
}

const ACTORS: Record<string, string> = { fusion: "from the evidence", open311: "by the 311 link" };

export function sections(story: Story, rank?: Rank): Child[] {
  const { site, explanation, failed_repairs = [], days, history } = story;
  const failures = failed_repairs.map((time) => `The repair of ${day(time)} failed.`);
  return [
    failures.length > 0 && el("p", { class: "caution" }, failures.join(" ")),
    headlines(site.properties),
    rank && el("p", { class: "hint rank" }, rankInWords(rank)),
    site.properties.type_1 && section("Reported as", types(site.properties)),
    explanation &&
      section(
        "Evidence",
        el("p", { class: "evidence" }, explanation),
        !!days?.length && chart(days),
      ),
    section("Details", details(site)),
    !!history?.length &&
      section("History", el("ol", { class: "history" }, ...history.toReversed().map(event))),
  ];
}

function section(title: string, ...content: Child[]): HTMLElement {
  return el("section", {}, el("h3", {}, title), ...content);
}

function headlines({
  severity,
  probability,
  depth_cm,
  depth_error_cm,
}: SiteProperties): HTMLElement {
  const tile = (name: string, value: string, remark: Child) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, el("strong", {}, value), remark));
  // No amount of evidence is proof, either way.
  const chance = probability > 0.99 ? "> 99%" : probability < 0.01 ? "< 1%" : percent(probability);
  const error = depth_error_cm === null ? "measured" : `± ${depth_error_cm.toFixed(1)} cm`;
  return el(
    "dl",
    { class: "headlines" },
    tile("Severity", severity ? `${severity} of 5` : "–", SEVERITY_NAMES[severity ?? 0]),
    tile("Probability", chance, "that it is there"),
    depth_cm !== null && tile("Depth", `${depth_cm.toFixed(1)} cm`, error),
  );
}

function types(site: SiteProperties): HTMLElement {
  const rows = ([1, 2, 3] as const).map((rank) => {
    const [type, count] = [site[`type_${rank}`], site[`count_${rank}`]];
    const confidence = site[`confidence_${rank}`];
    return (
      type &&
      el(
        "li",
        {},
        el("strong", {}, TYPE_NAMES[type]),
        el(
          "span",
          { class: "hint" },
          counted(count, "report"),
          confidence !== null && `, ${percent(confidence)} confidence`,
        ),
        meter(count / Math.max(site.reports, count, 1)),
      )
    );
  });
  return el("ol", { class: "types" }, ...rows);
}

function details(site: Site): HTMLElement {
  const { first_seen, last_seen, heading_deg } = site.properties;
  const fact = (name: string, value: Child) => [el("dt", {}, name), el("dd", {}, value)];
  // A visitor is told only the day, as its midnight in UTC.
  const [first, last] = session.operator
    ? [
        day(first_seen),
        el("time", { datetime: last_seen, title: moment(last_seen) }, ago(last_seen)),
      ]
    : [utcDay(first_seen), utcDay(last_seen)];
  return el(
    "dl",
    { class: "facts" },
    ...fact("Last seen", last),
    ...fact("First seen", first),
    ...(heading_deg === null ? [] : fact("Direction", `Heading ${compass(heading_deg)}`)),
    ...fact("Position", coordinates(site)),
  );
}

function event({ time, event, actor, note }: Event): HTMLElement {
  const when = event === "repaired" ? day(time) : moment(time); // a repair is entered by its day
  return el(
    "li",
    {},
    el("strong", {}, label(event)),
    el(
      "span",
      { class: "hint" },
      ` ${when}, ${Object.hasOwn(ACTORS, actor) ? ACTORS[actor] : `by ${actor}`}`,
    ),
    note && el("p", {}, note),
  );
}

/** Hits above a line and misses below it, over time. */

import { el, svg } from "../../shared/dom";
import { counted } from "../words";

export interface Day {
  day: string;
  hits: number;
  misses: number;
}

const DAY_MS = 86_400_000;
const [FEWEST_BARS, MOST_BARS] = [14, 45];
const [WIDTH, HEIGHT] = [340, 84];
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });

/** Equal spans of whole days that end with the last one, the empty spans among them. */
export function bars(days: Day[]) {
  const times = days.map(({ day }) => Date.parse(day));
  const [firstMs, endMs] = [Math.min(...times), Math.max(...times) + DAY_MS];
  const spanMs = Math.ceil((endMs - firstMs) / DAY_MS / MOST_BARS) * DAY_MS;
  const length = Math.max(Math.ceil((endMs - firstMs) / spanMs), FEWEST_BARS);
  return Array.from({ length }, (_, at) => {
    const startMs = endMs - (length - at) * spanMs;
    const inside = days.filter((_, which) => {
      const sinceMs = (times[which] as number) - startMs;
      return sinceMs >= 0 && sinceMs < spanMs;
    });
    return { startMs, hits: sum(inside, "hits"), misses: sum(inside, "misses") };
  });
}

export function chart(days: Day[]): HTMLElement {
  const found = bars(days);
  const most = (kind: "hits" | "misses") => Math.max(...found.map((bar) => bar[kind]), 1);
  const [step, unit] = [WIDTH / found.length, (HEIGHT - 2) / (most("hits") + most("misses"))];
  const axis = most("hits") * unit + 1;
  const columns = found.map(({ startMs, hits, misses }, at) => {
    const place = { x: (at + 0.15) * step, width: 0.7 * step, rx: 1.5 };
    return svg(
      "g",
      {},
      svg("title", {}, `${DATE.format(startMs)}: ${tally(hits, misses)}`),
      svg("rect", { ...place, class: "hit", y: axis - 1 - hits * unit, height: hits * unit }),
      svg("rect", { ...place, class: "miss", y: axis + 1, height: misses * unit }),
    );
  });
  const [from, to] = [found[0]?.startMs, Date.parse(days.at(-1)?.day ?? "")].map((ms) =>
    DATE.format(ms),
  );
  const summary = `${tally(sum(days, "hits"), sum(days, "misses"))} from ${from} to ${to}`;
  return el(
    "figure",
    { class: "chart" },
    el(
      "figcaption",
      {},
      el("span", { class: "hit" }, "Found it (up)"),
      el("span", { class: "miss" }, "Passed without (down)"),
    ),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
      svg("path", { d: `M0 ${axis}H${WIDTH}` }),
      ...columns,
    ),
    el(
      "div",
      { class: "ends hint" },
      ...[from, "days in UTC", to].map((text) => el("span", {}, text)),
    ),
  );
}

function sum(days: Day[], kind: "hits" | "misses"): number {
  return days.reduce((total, day) => total + day[kind], 0);
}

function tally(hits: number, misses: number): string {
  return `${counted(hits, "hit")}, ${counted(misses, "miss", "misses")}`;
}

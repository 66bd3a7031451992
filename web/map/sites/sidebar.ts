/** The column beside the map: search, filters, a list, and what can be done to many sites. */

import { el, fill } from "../../shared/dom";
import type { Site } from "../../shared/sites";
import { markerPicture } from "../canvas/markers";
import { changeDetector, latestOnly } from "../loading";
import { go, linkTo, onChange, view } from "../navigation";
import { session } from "../session";
import { button, emptyState, failure, refill } from "../ui/parts";
import { type Box, FILTERS, isDefault, NO_FILTERS } from "../view";
import { counted, number, place, typeName } from "../words";
import { actionButtons } from "./actions";
import { askToDownload } from "./download";
import { filters } from "./filters";
import { type Entry, type Listing, repairList, workList } from "./lists";
import { searchBox } from "./search";

const FIRST_ROWS = 50;
const MOST_ROWS = 400;

interface Hooks {
  changed(): unknown;
  pointAt(site: Site | null): void;
}

export function sidebar(hooks: Hooks) {
  let [box, limit]: [Box | null, number] = [null, FIRST_ROWS];
  let entries: Entry[] = [];
  const ticked = new Set<number>();
  const [listChanged, coverChanged] = [changeDetector(), changeDetector()];

  const [filterToggle, filterForm] = filters();
  const all = el("input", {
    type: "checkbox",
    "aria-label": "Select all listed",
    onchange: tickAll,
  });
  const heading = el("h2", { "aria-live": "polite" }, "Loading…");
  const download = () =>
    askToDownload(box, [...new Set(entries.map(({ site }) => site.id))], [...ticked]);
  const rows = el("div", { class: "rows" });
  const bulk = el("div", {
    class: "bulk",
    role: "group",
    "aria-label": "Selected sites",
    hidden: true,
  });
  const lists = el(
    "div",
    { class: "lists" },
    el("div", { class: "tools" }, searchBox(), filterToggle),
    session.operator && listTabs(),
    bulk, // drawn below the list, but a keyboard must not have to cross every row to reach it
    el(
      "div",
      { class: "scroller" },
      filterForm,
      el(
        "div",
        { class: "list-head" },
        session.operator && all,
        heading,
        session.operator && button("Download", download, "quiet", "download"),
      ),
      rows,
    ),
  );
  const covering = el("div", { class: "scroller", hidden: true });
  const element = el(
    "section",
    { class: "sidebar", "aria-label": "Lists of sites" },
    lists,
    covering,
  );

  const refresh = latestOnly(
    async (signal) => {
      const load = view().list === "repairs" && session.operator ? repairList : workList;
      const listing = await load(box, limit, signal);
      if (listChanged([listing.reply, FILTERS.map((name) => view()[name]), view().days]))
        show(listing);
    },
    (error) => {
      listChanged(null);
      [entries, heading.textContent] = [[], "No list"];
      fill(rows, failure("The list cannot be loaded", error, hooks.changed));
      showTicks();
    },
  );

  function show(listing: Listing): void {
    [entries, heading.textContent] = [listing.entries, listing.heading];
    const hidden = listing.count - entries.length;
    const more = () => {
      limit *= 2;
      refresh();
    };
    refill(
      rows,
      listing.introduction,
      entries.length ? el("ol", {}, ...entries.map(row)) : nothingHere(listing.whenEmpty),
      hidden > 0 &&
        el(
          "p",
          { class: "more hint" },
          limit < MOST_ROWS
            ? button("Show more", more)
            : `${number(hidden)} more: zoom in, filter or download.`,
        ),
    );
    showTicks();
    markOpenSite();
  }

  function row({ site, detail, badge, trailing }: Entry): HTMLElement {
    const { id, properties } = site;
    const tick = () => {
      if (!ticked.delete(id)) ticked.add(id);
      showTicks();
    };
    const [on, off] = [() => hooks.pointAt(site), () => hooks.pointAt(null)];
    const severity =
      properties.severity && el("span", { class: "unseen" }, `, severity ${properties.severity}`);
    return el(
      "li",
      { "data-site": id, onmouseenter: on, onmouseleave: off, onfocusin: on, onfocusout: off },
      session.operator &&
        el("input", {
          type: "checkbox",
          value: id,
          "aria-label": `Select site ${id}`,
          onchange: tick,
        }),
      linkTo(
        { site: id },
        {},
        markerPicture(properties),
        el(
          "span",
          { class: "words" },
          el("span", { class: "title" }, el("strong", {}, typeName(properties)), severity, badge),
          el("span", {}, place(site)),
          el("span", { class: "hint" }, detail),
        ),
        trailing,
      ),
    );
  }

  function tickAll(): void {
    ticked.clear();
    if (all.checked) for (const { site } of entries) ticked.add(site.id);
    showTicks();
  }

  function showTicks(): void {
    // An action must never reach a site that has left the list.
    const listed = new Map(entries.map(({ site }) => [site.id, site])); // one may have two repairs
    const chosen = [...listed.values()].filter(({ id }) => ticked.has(id));
    ticked.clear();
    for (const { id } of chosen) ticked.add(id);
    for (const tick of rows.querySelectorAll("input"))
      tick.checked = ticked.has(Number(tick.value));
    all.disabled = !entries.length;
    all.checked = chosen.length > 0 && chosen.length === listed.size;
    all.indeterminate = chosen.length > 0 && !all.checked;
    bulk.hidden = !chosen.length;
    const done = () => {
      const first = rows.querySelector<HTMLElement>(":checked");
      setTimeout(() => first?.focus({ preventScroll: true })); // once the dialog has closed
      ticked.clear();
      showTicks();
      hooks.changed();
    };
    const count = el("strong", {}, `${counted(chosen.length, "site")} selected`);
    refill(bulk, count, ...actionButtons(chosen, done));
  }

  function markOpenSite(): void {
    for (const item of rows.querySelectorAll<HTMLElement>("[data-site]")) {
      item.ariaCurrent = Number(item.dataset.site) === view().site ? "true" : null;
    }
  }

  onChange([...FILTERS, "list", "days"], () => refresh());
  onChange(["site"], markOpenSite);
  return {
    element,
    refresh,
    setBox(next: Box | null): void {
      if (String(next) !== String(box)) [box, limit] = [next, FIRST_ROWS];
    },
    /** Shows something in place of the lists, or with null, the lists again. */
    cover(content: HTMLElement | null): void {
      [lists.hidden, covering.hidden] = [content !== null, content === null];
      if (coverChanged(content?.textContent ?? null)) refill(covering, content);
    },
    rankOf: (id: number) => entries.find(({ site }) => site.id === id)?.rank,
  };
}

function listTabs(): HTMLElement {
  const tabs = (["work", "repairs"] as const).map((list) => {
    const tab = linkTo({ list }, {}, list === "work" ? "Repair first" : "Did repairs hold?");
    const mark = () => Object.assign(tab, { ariaCurrent: view().list === list ? "true" : null });
    onChange(["list"], mark);
    return mark();
  });
  return el("nav", { class: "tabs", "aria-label": "Lists" }, ...tabs);
}

function nothingHere(title: string): HTMLElement {
  if (FILTERS.every((name) => isDefault(view(), name))) {
    return emptyState(title, el("p", {}, "The list follows the map. Zoom out to see more."));
  }
  return emptyState(
    "Nothing here matches the filters",
    button("Clear filters", () => go(NO_FILTERS)),
  );
}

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
import { Selection } from "./selection";

const FIRST_ROWS = 50;
const MOST_ROWS = 400;

interface Hooks {
  changed(): unknown;
  pointAt(site: Site | null): void;
}

export function sidebar(hooks: Hooks) {
  let [box, limit]: [Box | null, number] = [null, FIRST_ROWS];
  let entries: Entry[] = [];
  const ticked = new Selection();
  const [listChanged, coverChanged] = [changeDetector(), changeDetector()];
  const bulkChanged = changeDetector();

  const [filterToggle, filterForm] = filters();
  const all = el("input", {
    type: "checkbox",
    "aria-label": "Select all listed",
    onchange: tickAll,
  });
  const heading = el("h2", { "aria-live": "polite" }, "Loading…");
  const download = () =>
    askToDownload(
      box,
      [...new Set(entries.map(({ site }) => site.id))],
      ticked.sites.map(({ id }) => id),
    );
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
      await ticked.update(listing, signal);
      if (listChanged([listing.reply, FILTERS.map((name) => view()[name]), view().days]))
        show(listing);
      else showTicks();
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
      ticked.set(site, !ticked.has(id));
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
    for (const { site } of entries) ticked.set(site, all.checked);
    showTicks();
  }

  function clearTicks(): void {
    ticked.clear();
    showTicks();
  }

  function showTicks(): void {
    const chosen = ticked.sites;
    const listed = new Set(entries.map(({ site }) => site.id)); // one may have two repairs
    const inView = chosen.filter(({ id }) => listed.has(id)).length;
    for (const tick of rows.querySelectorAll("input"))
      tick.checked = ticked.has(Number(tick.value));
    all.disabled = !entries.length;
    all.checked = inView > 0 && inView === listed.size;
    all.indeterminate = inView > 0 && !all.checked;
    if (bulkChanged([chosen, inView])) showBulk(chosen, chosen.length - inView);
  }

  function showBulk(chosen: Site[], outOfView: number): void {
    bulk.hidden = !chosen.length;
    const release = () => {
      const first = rows.querySelector<HTMLElement>(":checked") ?? all;
      setTimeout(() => first.focus({ preventScroll: true })); // once the dialog has closed
      clearTicks();
    };
    const done = () => {
      release();
      hooks.changed();
    };
    const away = outOfView > 0 && `, ${number(outOfView)} out of view`;
    const count = el("strong", {}, `${counted(chosen.length, "site")} selected`, away);
    const summary = el("div", { class: "spread" }, count, button("Clear", release, "quiet"));
    refill(bulk, summary, ...actionButtons(chosen, done));
  }

  function markOpenSite(): void {
    for (const item of rows.querySelectorAll<HTMLElement>("[data-site]")) {
      item.ariaCurrent = Number(item.dataset.site) === view().site ? "true" : null;
    }
  }

  onChange([...FILTERS, "list", "days"], () => {
    clearTicks();
    refresh();
  });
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

/** The bar at the top, and which page is under it. */

import { el, fill } from "../shared/dom";
import { devicesPage } from "./devices/page";
import { importPage } from "./imports/page";
import { followAddress, linkTo, onChange, view } from "./navigation";
import { session, signOut } from "./session";
import { signInPage } from "./sign-in";
import { sitesPage } from "./sites/page";
import { type IconName, icon } from "./ui/icons";
import { brand, type Page } from "./ui/parts";
import type { View } from "./view";

const TABS: [View["page"], string, IconName][] = [
  ["map", "Map", "map"],
  ["devices", "Devices", "phone"],
  ["import", "Import", "upload"],
];

export function shell(app: HTMLElement): void {
  followAddress();
  const pages: Partial<Record<View["page"], Page>> = session.operator
    ? { map: sitesPage(), devices: devicesPage(), import: importPage() }
    : { map: sitesPage() };
  const tabs = TABS.map(([page, name, picture]) =>
    linkTo({ page }, { "data-page": page }, icon(picture), el("span", {}, name)),
  );
  const bar = el("header", { class: "bar" }, brand());
  if (session.operator) {
    const leave = { class: "button quiet", title: "Sign out", onclick: signOut };
    bar.append(
      el("nav", { "aria-label": "Pages" }, ...tabs),
      el("span", { class: "who" }, session.operator),
      el("button", { ...leave, "aria-label": "Sign out" }, icon("leave")),
    );
  } else {
    const askForKey = () => fill(app, signInPage(null));
    bar.append(el("button", { class: "button sign-in", onclick: askForKey }, "Sign in"));
  }
  fill(app, bar, el("main", {}, ...Object.values(pages).map((page) => page.element)));

  function show(): void {
    const current = view().page in pages ? view().page : "map";
    for (const [name, page] of Object.entries(pages)) page.element.hidden = name !== current;
    for (const tab of tabs) {
      tab.ariaCurrent = tab.dataset.page === current ? "page" : null;
      if (tab.ariaCurrent) document.title = `${tab.textContent} · roadwatch`;
    }
    pages[current]?.shown();
  }
  onChange(["page"], show);
  show();
}

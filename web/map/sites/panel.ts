/** The panel of the site that the address names. */

import { el, fill } from "../../shared/dom";
import type { Site } from "../../shared/sites";
import { markerPicture } from "../canvas/markers";
import { changeDetector, latestOnly } from "../loading";
import { go, onChange, view } from "../navigation";
import { api, apiFile, session } from "../session";
import { button, copy, failure, iconButton, refill } from "../ui/parts";
import { place, typeName } from "../words";
import { actionButtons, askForDepth } from "./actions";
import type { Rank } from "./lists";
import { statusTag } from "./status";
import { type Story, sections } from "./story";

interface Hooks {
  changed(): void;
  /** With null once the panel has closed. */
  opened(site: Site | null): void;
  rankOf(id: number): Rank | undefined;
}

export function sitePanel(hooks: Hooks) {
  const element = el("aside", { class: "site floating", "aria-label": "Site", hidden: true });
  const storyChanged = changeDetector();
  const closeButton = () => iconButton("close", "Close", () => go({ site: null }));
  let shownId: number | null = null;
  let opener: Element | null = null;

  const refresh = latestOnly(
    async (signal) => {
      const id = view().site;
      if (id === null) return close();
      if (element.hidden || !element.contains(document.activeElement))
        opener = document.activeElement;
      const story: Story = session.operator
        ? await api(`/v1/sites/${id}/story`, { signal })
        : { site: await api(`/v1/sites/${id}`, { signal }) };
      const rank = hooks.rankOf(story.site.id);
      if (storyChanged([story, rank])) show(story, rank);
      if (shownId === id) return;
      shownId = id;
      element.querySelector("h2")?.focus();
      hooks.opened(story.site);
    },
    (error) => {
      if (shownId === view().site) return; // what is shown is only a little old
      storyChanged(null);
      const title = el("h2", {}, `Site ${view().site}`);
      fill(
        element,
        el("header", {}, title, closeButton()),
        failure("It cannot be shown", error, refresh),
      );
      [element.hidden, shownId] = [false, null];
      hooks.opened(null);
    },
  );

  function show(story: Story, rank?: Rank): void {
    const { site } = story;
    const scrolled = shownId === view().site ? element.querySelector(".scroller")?.scrollTop : 0;
    const body = el(
      "div",
      { class: "scroller", tabindex: 0 },
      story.has_crop && crop(site),
      ...sections(story, rank),
      session.operator &&
        site.properties.type_1 === "pothole" &&
        button("Enter a measured depth", () => askForDepth(site, hooks.changed)),
    );
    element.hidden = false;
    refill(
      element,
      el(
        "header",
        {},
        markerPicture(site.properties),
        el(
          "div",
          {},
          el("h2", { tabindex: -1 }, typeName(site.properties)),
          el("p", {}, place(site)),
          el("p", { class: "hint" }, statusTag(site.properties), ` Site ${site.id}`),
        ),
        iconButton("link", "Copy a link to this site", () =>
          copy(`${location.origin}/#site=${site.id}`),
        ),
        closeButton(),
      ),
      body,
      session.operator && el("footer", {}, ...actionButtons([site], hooks.changed, story.decided)),
    );
    body.scrollTop = scrolled ?? 0;
  }

  function close(): void {
    if (element.hidden) return;
    const hadFocus = element.contains(document.activeElement);
    [element.hidden, shownId] = [true, null];
    storyChanged(null);
    if (hadFocus && opener instanceof HTMLElement) opener.focus();
    hooks.opened(null);
  }

  onChange(["site"], () => refresh());
  addEventListener("keydown", ({ key }) => {
    const isOnTop = element.checkVisibility() && !document.querySelector("dialog");
    if (key === "Escape" && isOnTop) go({ site: null });
  });
  return {
    element,
    refresh,
    /** Where the panel starts, if it floats over the map. */
    leftEdge: () => (element.offsetLeft > 0 ? element.getBoundingClientRect().left : Infinity),
  };
}

/** An <img> cannot send a key, so the picture is fetched first. */
function crop(site: Site): HTMLElement {
  const frame = el("div", { class: "crop hint" });
  apiFile(`/v1/sites/${site.id}/crop`)
    .then(async (reply) => {
      const src = URL.createObjectURL(await reply.blob());
      const alt = `Photo of the ${typeName(site.properties).toLowerCase()}`;
      fill(frame, el("img", { src, alt, onload: () => URL.revokeObjectURL(src) }));
    })
    .catch(() => fill(frame, "The photo cannot be loaded."));
  return frame;
}

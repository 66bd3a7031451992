/** Finds a site by its address or number, or goes to a pair of coordinates. */

import { el, fill } from "../../shared/dom";
import type { Site } from "../../shared/sites";
import { STREET_ZOOM } from "../canvas/canvas";
import { markerPicture } from "../canvas/markers";
import { latestOnly, pause } from "../loading";
import { linkTo, view } from "../navigation";
import { api, session } from "../session";
import { icon } from "../ui/icons";
import { fragmentOf } from "../view";
import { causeOf, place, typeName } from "../words";

const TYPING_MS = 200;
const COORDINATES = /^(-?\d+\.\d+)[,\s]+(-?\d+\.\d+)$/;

export function searchBox(): HTMLElement {
  const results = el("div", { class: "results floating", "aria-live": "polite" });
  const say = (text: string) => fill(results, el("p", { class: "hint" }, text));
  const search = latestOnly(
    async (signal) => {
      const text = input.value.trim();
      const [, lat, lon] = (COORDINATES.exec(text) ?? []).map(Number);
      if (!text) return fill(results);
      if (lat !== undefined && lon !== undefined) {
        if (Math.abs(lat) > 90 || Math.abs(lon) > 180) return say("Give the latitude first.");
        const href = fragmentOf({ ...view(), site: null, at: [STREET_ZOOM, lat, lon] });
        return fill(results, el("a", { href }, `Go to ${lat}, ${lon}`));
      }
      await pause(TYPING_MS);
      const url = `/v1/map/search?${new URLSearchParams({ text })}`;
      const { sites } = await api<{ sites: Site[] }>(url, { signal });
      if (sites.length) fill(results, ...sites.map(result));
      else say("No site has that address or number.");
    },
    (error) => say(causeOf(error)),
  );
  const name = `Address, site number${session.operator ? ", 311 case" : ""} or coordinates`;
  const input = el("input", {
    type: "search",
    maxlength: 100,
    placeholder: session.operator ? "Address, site or 311 case" : "Address or site number",
    "aria-label": name,
    title: name,
    oninput: () => search(),
  });

  async function openFirst(event: Event): Promise<void> {
    event.preventDefault();
    await search();
    results.querySelector("a")?.click();
  }

  results.addEventListener("click", () => {
    input.value = "";
    setTimeout(search); // a link that has left the page is not followed
  });
  return el(
    "form",
    { class: "search", role: "search", onsubmit: openFirst },
    icon("search"),
    input,
    results,
  );
}

function result(site: Site): HTMLElement {
  const words = `${typeName(site.properties)}, site ${site.id}`;
  return linkTo(
    { site: site.id },
    {},
    markerPicture(site.properties),
    el("span", {}, place(site), el("span", { class: "hint" }, words)),
  );
}

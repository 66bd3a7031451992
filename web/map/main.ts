import "@fontsource-variable/inter/wght.css";
import "maplibre-gl/dist/maplibre-gl.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/list.css";
import "./styles/map.css";
import "./styles/site.css";
import "./styles/pages.css";

import { ApiError } from "../shared/api";
import { byId, fill, takeFromFragment } from "../shared/dom";
import { openSession } from "./session";
import { shell } from "./shell";
import { signInPage, unreachablePage } from "./sign-in";

async function start(): Promise<void> {
  const app = byId("app");
  try {
    // Markers are drawn once, so their font has to be there first: its digits, not every script.
    const font = document.fonts.load('700 12px "Inter Variable"', "1").catch(() => {});
    const [opened] = await Promise.all([openSession(takeFromFragment("key")), font]);
    if (opened.admitted) shell(app);
    else fill(app, signInPage(opened.refusal));
    app.querySelector<HTMLElement>("[autofocus]")?.focus();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    fill(app, unreachablePage(error.message));
  }
}

// A link with a key, opened in a tab that already shows the map, changes only the fragment.
addEventListener("hashchange", (event) => {
  if (!new URLSearchParams(location.hash.slice(1)).has("key")) return;
  event.stopImmediatePropagation();
  location.reload();
});
start();

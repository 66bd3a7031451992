/** What an install with no sites says. */

import { el } from "../../shared/dom";
import { linkTo } from "../navigation";
import { api, session } from "../session";
import { icon } from "../ui/icons";
import { emptyState } from "../ui/parts";
import { counted } from "../words";

interface Status {
  reports: number;
  devices: number;
  cells_waiting: number;
}

export async function welcome(signal: AbortSignal): Promise<HTMLElement> {
  if (!session.operator) return emptyState("No damage has been confirmed yet");
  const step = (page: "devices" | "import", title: string, text: string) =>
    linkTo(
      { page },
      { class: "step" },
      icon(page === "devices" ? "phone" : "upload"),
      el("span", {}, el("strong", {}, title), text),
    );
  return el(
    "div",
    { class: "welcome stack" },
    el("h2", {}, "No sites yet"),
    el("p", { class: "hint" }, progress(await api<Status>("/v1/status", { signal }))),
    step(
      "devices",
      "Invite a phone",
      "A driver scans a QR code and taps Start. There is nothing to install.",
    ),
    step(
      "import",
      "Import what you have",
      "A 311 list or other spreadsheet, a sensor recording, or photos.",
    ),
    el(
      "p",
      { class: "hint" },
      "To see a simulated town first, run ",
      el("code", {}, "roadwatch demo"),
    ),
  );
}

function progress({ reports, devices, cells_waiting }: Status): string {
  if (cells_waiting)
    return "New evidence has arrived and is being fused. The map will update itself.";
  if (reports)
    return `${counted(reports, "report")} so far, too little to mark a site. More passes will tell.`;
  if (devices) return `${counted(devices, "device")} joined, with no damage reported so far.`;
  return "Damage appears here as phones report it. There are two ways to begin.";
}

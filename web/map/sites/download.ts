/** Saves what the map shows, or what is selected, as a file. */

import { ApiError } from "../../shared/api";
import { el } from "../../shared/dom";
import type { Job } from "../../shared/jobs";
import { finished } from "../jobs";
import { view } from "../navigation";
import { api, apiFile, session } from "../session";
import { ask } from "../ui/dialog";
import { field, select } from "../ui/parts";
import { type Box, repairQuery, siteQuery, workStatuses } from "../view";
import { counted } from "../words";

const FORMATS: [string, string][] = [
  ["csv", "CSV, for a spreadsheet"],
  ["geojson", "GeoJSON"],
  ["gpkg", "GeoPackage, for QGIS or ArcGIS"],
  ["work-order", "Work order, to print for a crew"],
];

export function askToDownload(box: Box | null, listed: number[], ticked: number[]): void {
  const { layer, list } = view();
  const choices: [name: string, options: Record<string, string>][] = [];
  if (ticked.length)
    choices.push([`${counted(ticked.length, "site")} selected`, { ids: `${ticked}` }]);
  if (list === "repairs")
    choices.push([
      "Every repair in view, with its outcome",
      { layer: "repairs", ...repairQuery(view(), box) },
    ]);
  choices.push(["Every site on the map", siteQuery(view(), box)]);
  if (listed.length)
    choices.push([`${counted(listed.length, "site")} listed`, { ids: `${listed}` }]);
  if (box && (layer === "roughness" || layer === "pavement")) {
    choices.push([`The ${layer} on the map`, { layer, bbox: `${box}` }]);
  }
  ask({
    title: "Download",
    verb: "Download",
    content: [
      field(
        "What",
        select(
          { name: "choice" },
          choices.map(([name], at) => [at, name]),
        ),
      ),
      field("Format", select({ name: "format" }, FORMATS)),
    ],
    submit: ({ choice, format = "csv" }) => download({ ...choices[Number(choice)]?.[1], format }),
  });
}

async function download(options: Record<string, string>): Promise<void> {
  if (options.format === "work-order") {
    options.map_url = session.config.public_url ?? location.origin;
    // No crew is sent to the repaired sites that the map also shows.
    if (options.status) options.status = workStatuses(view()).join();
  }
  try {
    const reply = await apiFile(`/v1/export?${new URLSearchParams(options)}`);
    const name = /filename="?([^";]+)/.exec(reply.headers.get("Content-Disposition") ?? "")?.[1];
    const href = URL.createObjectURL(await reply.blob());
    el("a", { href, download: name ?? "sites" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 413) throw error;
    const job = await finished(await api<Job>("/v1/jobs", { json: { kind: "export", options } }));
    el("a", { href: job.download, download: "" }).click();
  }
}

/** Files dropped anywhere on the page, each with its progress and what became of it. */

import { ApiError } from "../../shared/api";
import { type Child, el, fill } from "../../shared/dom";
import type { Job } from "../../shared/jobs";
import { latestOnly } from "../loading";
import { go, linkTo } from "../navigation";
import { api } from "../session";
import { answersOf } from "../ui/dialog";
import { icon } from "../ui/icons";
import { type Page, refill, type Tone, tag } from "../ui/parts";
import { ago, causeOf, counted, sentence } from "../words";
import { fieldsFor, inFieldNames } from "./lacking";
import { outcome } from "./outcome";
import { kindOf, type Sending, send } from "./sending";

const AT_ONCE = 4;

export function importPage(): Page {
  const waiting: (() => Promise<void>)[] = [];
  const ownNames = new Set<string>();
  let running = 0;

  const list = el("ul", { class: "uploads card" });
  const tally = el("h2", { "aria-live": "polite" });
  const now = el(
    "div",
    { class: "stack", hidden: true },
    el(
      "div",
      { class: "spread" },
      tally,
      linkTo({ page: "map", at: null, site: null }, {}, "See the map"),
    ),
    list,
  );
  const earlier = el("div", { class: "stack" });
  const chooser = el("input", {
    type: "file",
    multiple: true,
    class: "unseen",
    onchange: () => add(chooser.files),
  });
  const element = el(
    "div",
    { class: "page" },
    el(
      "header",
      {},
      el(
        "div",
        {},
        el("h1", {}, "Import"),
        el("p", { class: "hint" }, "A file that is imported twice adds nothing the second time."),
      ),
    ),
    el(
      "label",
      { class: "drop" },
      icon("upload"),
      el("strong", {}, "Drop files here, or choose them"),
      el(
        "span",
        { class: "hint" },
        "Reports and 311 lists as CSV or GeoJSON, sensor recordings, and photos with a position",
      ),
      chooser,
    ),
    now,
    earlier,
  );

  function add(files: FileList | null | undefined): void {
    for (const file of files ?? []) {
      const item = el("li");
      ownNames.add(file.name);
      list.prepend(item);
      queue({ file, kind: kindOf(file), options: {} }, item);
    }
    chooser.value = "";
  }

  function queue(sending: Sending, item: HTMLElement): void {
    const { name } = sending.file;
    const show = (state: string, tone: Tone, ...content: Child[]) =>
      refill(item, heading(name, tag(state, tone)), ...content);
    const progress = (share: number | null) =>
      show(
        share === null ? "Analysing" : "Uploading",
        "info",
        el("progress", { value: share, "aria-label": name }),
      );
    const again = (answers: Record<string, string>) => {
      const { confidence, ...rest } = answers;
      // A recording has options of its own, and takes none of a list's.
      const kept =
        sending.kind === "recording" ? recordingOptions(sending.options) : sending.options;
      queue(
        {
          ...sending,
          options: { ...kept, ...rest, ...(confidence && { confidence: Number(confidence) }) },
        },
        item,
      );
    };
    show("Waiting", "plain");
    waiting.push(async () => {
      try {
        progress(0);
        const job = await send(sending, progress);
        if (job.result?.refused) show("Some refused", "warn", ...outcome(job));
        else show("Done", "good", ...outcome(job));
      } catch (error) {
        const fields = fieldsFor(causeOf(error));
        const mayWork = fields.length > 0 || (error instanceof ApiError && error.temporary);
        const unnamed = causeOf(error).replace(`${name}: `, ""); // the row has the name already
        const cause = el("p", { role: "alert" }, sentence(inFieldNames(unnamed)));
        const state = fields.length ? "Needs an answer" : mayWork ? "Not sent" : "Refused";
        show(state, mayWork ? "warn" : "bad", cause, mayWork && retryForm(fields, again));
      }
    });
    work();
  }

  function work(): void {
    while (running < AT_ONCE && waiting.length) {
      running++;
      waiting
        .shift()?.()
        .finally(() => {
          running--;
          work();
        });
    }
    const [left, files] = [running + waiting.length, counted(list.children.length, "file")];
    [now.hidden, tally.textContent] = [false, left ? `${files}, ${left} to go` : files];
  }

  const listEarlier = latestOnly(
    async (signal) => {
      const { jobs } = await api<{ jobs: Job[] }>("/v1/jobs?imported=true&limit=30", { signal });
      const uploads = jobs.filter((job) => !ownNames.has(job.name));
      if (!uploads.length) return fill(earlier);
      fill(
        earlier,
        el("h2", {}, "Recent uploads"),
        el("ul", { class: "uploads card" }, ...uploads.map(pastUpload)),
      );
    },
    (error) =>
      fill(
        earlier,
        el("p", { class: "hint" }, `Recent uploads cannot be listed. ${causeOf(error)}`),
      ),
  );

  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    go({ page: "import" });
    add(event.dataTransfer?.files);
  });
  addEventListener("beforeunload", (event) => running > 0 && event.preventDefault());
  return { element, shown: listEarlier };
}

function heading(name: string, ...after: Child[]): HTMLElement {
  return el(
    "div",
    { class: "spread" },
    el("strong", {}, name),
    el("span", { class: "hint" }, ...after),
  );
}

function recordingOptions(options: Sending["options"]): Sending["options"] {
  const names = ["timezone", "date_order", "start"];
  return Object.fromEntries(Object.entries(options).filter(([name]) => names.includes(name)));
}

function retryForm(fields: HTMLElement[], again: (answers: Record<string, string>) => void) {
  const onsubmit = (event: Event) => {
    event.preventDefault();
    again(answersOf(form));
  };
  const form = el(
    "form",
    { onsubmit },
    ...fields,
    el("button", { class: "button primary" }, "Import again"),
  );
  return form;
}

function pastUpload(job: Job): HTMLElement {
  const state = {
    done: tag("Done", "good"),
    failed: tag("Refused", "bad"),
    waiting: tag("Waiting"),
    running: tag("Analysing", "info"),
  };
  return el(
    "li",
    {},
    heading(job.name, `${ago(job.created)} `, state[job.status]),
    ...(job.status === "done" ? outcome(job) : [job.error && el("p", {}, sentence(job.error))]),
  );
}

/** Takes one file from the disk to the end of its job. */

import { type Job, sendUpload } from "../../shared/jobs";
import { finished } from "../jobs";
import { api } from "../session";

export type Kind = "import" | "picture" | "recording";

export interface Sending {
  file: File;
  /** The server may find that an "import" is a recording, and this then changes. */
  kind: Kind;
  options: Record<string, string | number>;
}

const PICTURE = /\.(jpe?g|jfif|hei[cf]|hif|png|webp|tiff?|bmp)$/i;
const VIDEO = /\.(mp4|mov|m4v|mkv|webm|avi|m?ts)$/i;

export function kindOf(file: File): Kind {
  return PICTURE.test(file.name) ? "picture" : "import";
}

/** `progress` gets the share that has gone up, and then null while the server works. */
export async function send(
  sending: Sending,
  progress: (share: number | null) => void,
): Promise<Job> {
  const { file, kind, options } = sending;
  if (VIDEO.test(file.name)) {
    throw new Error(
      "a video is cut into frames on your own machine: use the command roadwatch import",
    );
  }
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error("it cannot be read. If it is a folder, drop the files that are in it");
    });
  if (file.size === 0) throw new Error("the file is empty");
  // A report says for itself that it is a repeat. A picture does not.
  const id = kind === "picture" ? await contentId(sending) : undefined;
  const json = { kind, name: file.name.slice(-255), size: file.size, id, options };
  const job = await api<Job>("/v1/jobs", { json });
  if (job.upload) await sendUpload(job.upload, file, progress);
  progress(null);
  const done = await finished(job);
  if (!done.result?.next_job) return done;
  sending.kind = "recording";
  return finished(await api<Job>(`/v1/jobs/${done.result.next_job}`));
}

/** As the command line makes it, so that a picture counts once whichever way it comes. */
async function contentId({ file, options }: Sending): Promise<string> {
  const isHashable = isSecureContext && file.size < 200e6; // the server refuses a larger one
  if (!isHashable) return `${file.size}-${file.lastModified}-${file.name.slice(-80)}`;
  const content = await new Blob([file, JSON.stringify(options)]).arrayBuffer();
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", content));
  return [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

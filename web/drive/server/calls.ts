/** Every call that the app makes to its server. */

import { signal } from "@preact/signals-core";
import { ApiError, type Call, request } from "../../shared/api";
import type { Job } from "../../shared/jobs";
import { bytesUsed, type Enrolment, enrolment } from "../storage/settings";
import type { Parcel } from "../trip/items";

const SLOW_SEND_MS = 120_000;
const HEADER_BYTES = 500; // roughly, both ways together

/** Whether the server last turned this phone's token away. An operator can undo that. */
export const revoked = signal(false);

async function counted<Reply>(url: string, options: Call, sentBytes: number): Promise<Reply> {
  const response = await request(url, options);
  const text = await response.text().catch(() => null);
  const received = Number(response.headers.get("Content-Length") ?? text?.length ?? 0);
  bytesUsed.value += HEADER_BYTES + sentBytes + received;
  if (response.status === 204) return undefined as Reply;
  try {
    return JSON.parse(text ?? "");
  } catch {
    // A hotspot's sign-in page answers 200 too, and must not pass for a receipt.
    throw new ApiError(0, "the answer was cut off, or was not from the server");
  }
}

export async function asDevice<Reply>(url: string, options: Call = {}): Promise<Reply> {
  const sentBytes = options.body instanceof Blob ? options.body.size : 0;
  try {
    const reply = await counted<Reply>(
      url,
      { ...options, token: enrolment.value?.token },
      sentBytes,
    );
    revoked.value = false;
    return reply;
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) revoked.value = true;
    throw error;
  }
}

export async function enrol(invite: string): Promise<void> {
  const joined = await counted<Enrolment>("/v1/devices", { json: { invite } }, 0);
  enrolment.value = { ...joined, invite };
  revoked.value = false;
}

interface Receipt {
  rejected: { reason: string }[];
  rejected_fixes?: { reason: string }[];
}

/** Gives the server's reason if it has turned some of the parcel away. */
export async function deliver({ body, job }: Parcel): Promise<string | undefined> {
  if (!job) {
    const headers = { "Content-Type": "application/json", "Content-Encoding": "gzip" };
    const options = { body, headers, timeoutMs: SLOW_SEND_MS };
    const receipt = await asDevice<Receipt>("/v1/reports", options);
    return (receipt.rejected[0] ?? receipt.rejected_fixes?.[0])?.reason;
  }
  const { upload } = await asDevice<Job>("/v1/jobs", { json: { ...job, size: body.size } });
  if (!upload) return; // it arrived before, and only the answer was lost
  const form = new FormData();
  for (const [name, value] of Object.entries(upload.fields)) form.set(name, value);
  form.set("file", body, job.name);
  await counted(upload.url, { body: form, timeoutMs: SLOW_SEND_MS }, body.size).catch((error) => {
    throw new ApiError(0, error.message); // whatever the file store says, a new link may work
  });
}

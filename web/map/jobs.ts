import { ApiError } from "../shared/api";
import type { Job } from "../shared/jobs";
import { pause } from "./loading";
import { api } from "./session";

const LONGEST_PAUSE_MS = 3000;

/** The job once it is done. It goes on without us, so a lost connection is waited out. */
export async function finished(job: Job): Promise<Job> {
  let latest = job;
  for (let ms = 200; latest.status !== "done"; ms = Math.min(ms * 1.4, LONGEST_PAUSE_MS)) {
    if (latest.status === "failed") throw new Error(latest.error ?? "the job failed");
    await pause(ms);
    latest = await api<Job>(`/v1/jobs/${job.id}`).catch((error) => {
      if (error instanceof ApiError && error.temporary) return job;
      throw error;
    });
  }
  return latest;
}

/** Jobs: whatever is too big or too slow for one request. */

import { ApiError } from "./api";

export interface UploadForm {
  url: string;
  fields: Record<string, string>;
  max_bytes: number;
}

export interface Job {
  id: string;
  kind: string;
  name: string;
  status: "waiting" | "running" | "done" | "failed";
  error: string | null;
  result: Record<string, unknown> | null;
  created: string;
  upload: UploadForm | null;
  download: string | null;
}

/** Posts a job's file. Only XMLHttpRequest tells how much of an upload has gone. */
export function sendUpload(
  form: UploadForm,
  file: Blob,
  onProgress: (share: number) => void = () => {},
): Promise<void> {
  const body = new FormData();
  for (const [name, value] of Object.entries(form.fields)) body.append(name, value);
  body.append("file", file, "upload"); // S3 ignores any field after the file
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", form.url);
    sending.responseType = "json";
    sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    sending.onerror = () => reject(new ApiError(0, "the upload was cut off"));
    sending.onload = () => {
      const { status, response } = sending;
      if (status < 300) resolve();
      else reject(new ApiError(status, response?.detail ?? `the upload got status ${status}`));
    };
    sending.send(body);
  });
}

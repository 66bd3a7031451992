/** The files that collection mode has made. */

import { line } from "../motion/csv";
import { COLLECTION_HEADER } from "../trip/collector";
import type { Part } from "../trip/items";
import { database } from "./database";

/** Newest first. A file is read from the disk only when it is saved. */
export async function listRecordings(): Promise<File[]> {
  const files = new Map<string, Part[]>();
  for (const part of await (await database()).getAll("parts")) {
    if (!files.get(part.file)?.push(part)) files.set(part.file, [part]);
  }
  return [...files].flatMap(([name, parts]) => assemble(name, parts)).reverse();
}

export async function deleteRecording(name: string): Promise<void> {
  const change = (await database()).transaction("parts", "readwrite");
  const keys = await change.store.index("file").getAllKeys(name);
  await Promise.all([...keys.map((key) => change.store.delete(key)), change.done]);
}

function assemble(name: string, parts: Part[]): File[] {
  if (name.endsWith(".csv")) {
    const content = [line(COLLECTION_HEADER), ...parts.map((part) => part.content)];
    return [new File(content, name, { type: "text/csv" })];
  }
  // A video cannot be played past a missing piece.
  const content = [];
  let next = 0;
  for (const part of parts) {
    if (part.first !== next) break;
    content.push(part.content);
    next += part.count;
  }
  return next ? [new File(content, name, { type: `video/${name.split(".").at(-1)}` })] : [];
}

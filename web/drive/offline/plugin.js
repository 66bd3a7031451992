import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative, sep } from "node:path";

const NAME = "service-worker.js";

/** Writes the service worker, with the list of the files that the build has made. */
export function serviceWorker(base) {
  return {
    name: "service-worker",
    writeBundle({ dir }) {
      const paths = readdirSync(dir, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile() && entry.name !== NAME && !entry.name.endsWith(".md"))
        .map((entry) => join(entry.parentPath, entry.name))
        .sort();
      const hash = createHash("sha256");
      for (const path of paths) hash.update(readFileSync(path));
      const files = paths.map(
        (path) => base + relative(dir, path).replaceAll(sep, "/").replace("index.html", ""),
      );
      const build = JSON.stringify({ version: hash.digest("hex").slice(0, 12), files });
      const code = readFileSync(join(import.meta.dirname, NAME), "utf8");
      writeFileSync(join(dir, NAME), `const BUILD = ${build};\n${code}`);
    },
  };
}

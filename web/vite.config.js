import { rmSync } from "node:fs";
import { resolve } from "node:path";
import { defineConfig } from "vite";
import { serviceWorker } from "./drive/offline/plugin.js";

const PAGES =
  process.env.ROADWATCH_PAGES ?? resolve(import.meta.dirname, "../layers/roadwatch/pages");
const BASES = { map: "/", drive: "/drive/" };
const SERVER = "http://127.0.0.1:8000"; // `roadwatch serve`, behind `npx vite --mode map`

// The mode names the app. Each is built alone, and shares no file with the other, so that the
// driver's app can cache all of its own folder and none of the map.
export default defineConfig(({ mode }) => {
  if (!(mode in BASES)) return {};
  const outDir = resolve(PAGES, `.${BASES[mode]}`);
  const clearAssets = () => rmSync(resolve(outDir, "assets"), { recursive: true, force: true });
  return {
    root: resolve(import.meta.dirname, mode),
    base: BASES[mode],
    logLevel: "warn",
    plugins: [
      { name: "clear-assets", renderStart: clearAssets },
      mode === "drive" && serviceWorker(BASES.drive),
    ],
    worker: { format: "es" },
    server: { proxy: { "^/(v1/|files/|models/|config.json)": SERVER } },
    build: {
      outDir,
      emptyOutDir: false, // the map's folder holds the driver's app
      assetsInlineLimit: 0, // the content security policy takes no script from a data: address
      chunkSizeWarningLimit: 1500,
      reportCompressedSize: false,
      rolldownOptions: { checks: { bundlerTimings: false } },
      license: { fileName: "licenses.md" },
    },
  };
});

// Keeps the app and its models on the phone, so that it opens and detects with no signal.
// The build puts `const BUILD = { version, files }` above this.

const APP = `app-${BUILD.version}`;
const MODELS = "models";

addEventListener("install", (event) => event.waitUntil(install()));
addEventListener("activate", (event) => event.waitUntil(activate()));

addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  if (origin !== location.origin || event.request.method !== "GET") return;
  if (pathname.startsWith("/models/")) event.respondWith(model(pathname, event));
  else if (BUILD.files.includes(pathname)) event.respondWith(file(pathname));
});

// There is no skipWaiting: a new version starts when the app is next opened, not during a drive.
async function install() {
  const cache = await caches.open(APP);
  const keep = async (path) => {
    // An asset's name holds its hash, so the 15 MB runtime is not fetched again for each version.
    const known = path.includes("/assets/") && (await caches.match(path));
    await (known ? cache.put(path, known) : cache.add(new Request(path, { cache: "no-cache" })));
  };
  await Promise.all(BUILD.files.map(keep));
  await fetchModel("/models/motion.onnx");
}

async function activate() {
  const old = (await caches.keys()).filter((name) => name.startsWith("app-") && name !== APP);
  await Promise.all(old.map((name) => caches.delete(name)));
  await clients.claim();
}

async function file(path) {
  return (await caches.match(path, { cacheName: APP, ignoreVary: true })) ?? fetch(path);
}

// The copy on the phone answers at once, and a retrained model takes its place for the next drive.
async function model(path, event) {
  const kept = await caches.match(path, { cacheName: MODELS, ignoreVary: true });
  if (!kept) return fetchModel(path);
  event.waitUntil(refreshModel(path, kept.headers.get("ETag")).catch(() => {}));
  return kept;
}

async function refreshModel(path, tag) {
  const latest = await fetch(path, { method: "HEAD", cache: "no-store" });
  if (latest.ok && latest.headers.get("ETag") !== tag) await fetchModel(path);
}

async function fetchModel(path) {
  const response = await fetch(path, { cache: "no-cache" });
  if (response.ok) await (await caches.open(MODELS)).put(path, response.clone());
  return response;
}

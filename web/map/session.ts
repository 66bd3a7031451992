/** Who is looking at the map, and calls to the API in their name. */

import { ApiError, type Call, call, request } from "../shared/api";

interface Config {
  basemap: string | null;
  public_sites: boolean;
  public_url: string | null;
}

const STORED_KEY = "roadwatch.key";

export const session = {
  config: { basemap: null, public_sites: false, public_url: null } as Config,
  /** The name of the operator's key; null for a visitor to a public map. */
  operator: null as string | null,
};
let key: string | null = null;

// Each tab holds the key in memory, and maybe in storage that no other tab can clear.
const signOuts = new BroadcastChannel("roadwatch.sign-out");
signOuts.onmessage = leave;

/** Tries the key from a link, or else the one that was kept. */
export async function openSession(linkKey: string | null) {
  const kept = sessionStorage.getItem(STORED_KEY) ?? localStorage.getItem(STORED_KEY);
  const tried = linkKey ?? kept;
  // The address no longer holds the key, so it must outlive a server that does not answer.
  if (linkKey && !kept) sessionStorage.setItem(STORED_KEY, linkKey);
  const [config, refusal] = await Promise.all([
    call<Config>("/config.json"),
    tried ? tryKey(tried) : null,
  ]);
  session.config = config;
  if (refusal && (!linkKey || !kept)) forgetKey();
  if (!refusal && linkKey) keepKey(true);
  return { admitted: key !== null || (config.public_sites && !refusal), refusal };
}

/** Null if the key lets an operator in, and otherwise why not. */
export async function tryKey(offered: string): Promise<string | null> {
  if (!/^[\x21-\x7e]+$/.test(offered)) return "A key has no spaces or accents. Paste it again.";
  try {
    const me = await call<{ role: string; name: string }>("/v1/me", { token: offered });
    if (me.role !== "operator") return "That is a phone’s token. The map needs an operator’s key.";
    [key, session.operator] = [offered, me.name];
    return null;
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 401) throw error;
    return error.message.includes("revoked") ? "That key was revoked." : "That key is not known.";
  }
}

export function keepKey(afterClosing: boolean): void {
  forgetKey();
  if (key) (afterClosing ? localStorage : sessionStorage).setItem(STORED_KEY, key);
}

export function signOut(): void {
  signOuts.postMessage(null);
  leave();
}

export function api<Reply = void>(url: string, options: Call = {}): Promise<Reply> {
  return call<Reply>(url, { token: key, ...options }).catch(leaveIfRevoked);
}

export function apiFile(url: string, options: Call = {}): Promise<Response> {
  return request(url, { token: key, ...options }).catch(leaveIfRevoked);
}

function leave(): void {
  key = null; // a tab that is uploading may refuse to reload
  forgetKey();
  location.reload();
}

function leaveIfRevoked(error: unknown): never {
  // Opening the session again takes the town's data off the screen, and says why.
  if (error instanceof ApiError && error.status === 401) location.reload();
  throw error;
}

function forgetKey(): void {
  localStorage.removeItem(STORED_KEY);
  sessionStorage.removeItem(STORED_KEY);
}

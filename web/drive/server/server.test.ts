import { beforeEach, expect, test, vi } from "vitest";
import "../testing";
import { database } from "../storage/database";
import { enrolment, largeTownMs, lastSentPlace, zones } from "../storage/settings";
import { at } from "../testing";
import type { Parcel } from "../trip/items";
import { revoked } from "./calls";
import { areas, hazards, refreshHazards } from "./hazards";
import { outbox } from "./outbox";

const receipt = () => Response.json({ rejected: [], upload: null });
const problem = (status: number, headers = {}) =>
  Response.json({ detail: "its reason" }, { status, headers });
const server = vi.fn(async (_url: string) => receipt());
const urls = () => server.mock.calls.map(([url]) => url);
const waiting = async () => (await database()).count("outbox");

vi.stubGlobal("fetch", server);
vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });

beforeEach(async () => {
  await outbox.discard(() => true);
  server.mockReset();
  [enrolment.value, zones.value] = [{ device: "phone", token: "secret" }, []];
  [areas.value, largeTownMs.value, lastSentPlace.value] = [[], 0, null];
  await vi.advanceTimersByTimeAsync(3_600_000);
});

async function post(...parcels: Partial<Parcel>[]): Promise<void> {
  const usual = { places: [at(0, 0)], body: new Blob(["batch"]), reports: 1 };
  for (const parcel of parcels) await (await database()).add("outbox", { ...usual, ...parcel });
  await outbox.load();
  await outbox.send();
}

test("batches go before files, and leave the phone once they are answered", async () => {
  await post({ job: { kind: "picture", name: "a.jpg", id: "a", options: {} } }, {});
  expect([urls(), await waiting()]).toEqual([["/v1/reports", "/v1/jobs"], 0]);
});

test("a hotspot's sign-in page does not pass for a receipt", async () => {
  server.mockResolvedValueOnce(new Response("<html>Welcome"));
  await post({});
  expect([outbox.failure.value?.message, await waiting()]).toEqual([expect.any(String), 1]);
});

test("a busy server is left alone for as long as it asks", async () => {
  server.mockResolvedValueOnce(problem(429, { "Retry-After": "600" }));
  await post({});
  await vi.advanceTimersByTimeAsync(599_000);
  await outbox.send();
  expect(server).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(200_000);
  expect(server).toHaveBeenCalledTimes(2);
});

test("a refused parcel is kept with its reason, and holds up no other", async () => {
  server.mockResolvedValueOnce(problem(400));
  await post({}, {});
  expect(outbox.parcels.value.map(({ refusal }) => refusal)).toEqual(["its reason"]);
  await outbox.retry();
  expect(await waiting()).toBe(0);
});

test("a revoked phone keeps what it has, in case it is let back in", async () => {
  server.mockResolvedValueOnce(problem(401));
  await post({});
  expect([revoked.value, await waiting()]).toEqual([true, 1]);
  await outbox.send();
  expect([revoked.value, await waiting()]).toEqual([false, 0]);
});

test("a zone covers what was packed before it was set", async () => {
  zones.value = [{ ...at(0, 100), name: "Home", radiusM: 300 }];
  await post({});
  expect([urls(), await waiting()]).toEqual([[], 0]);
});

function page(works: (string | null)[], more = false): Response {
  const geometry = { coordinates: [19, 47.5] };
  const features = works.map((work, id) => ({ id, geometry, properties: { work } }));
  return Response.json({ features, links: more ? [{ rel: "next", href: "https://a/b" }] : [] });
}

test("a small town's sites are fetched with no word of where the phone is", async () => {
  lastSentPlace.value = at(0, 0);
  server.mockResolvedValueOnce(page([null, "awaiting_verification", "scheduled"]));
  await refreshHazards("now");
  expect(urls().join()).not.toContain("bbox");
  await vi.advanceTimersByTimeAsync(3_600_000);
  server.mockRejectedValueOnce(new TypeError("Failed to fetch"));
  await refreshHazards("now");
  expect(hazards.value.map(({ id }) => id)).toEqual([0, 2]);
});

test("a large town's are fetched by square, around a place that was sent already", async () => {
  server.mockImplementation(async (url) => page([null], !url.includes("bbox")));
  await refreshHazards("now");
  expect(urls()).toHaveLength(1);
  lastSentPlace.value = at(0, 0);
  await refreshHazards("now");
  expect(urls()).toContain("/v1/sites?limit=2000&bbox=19,47.5,19.05,47.55");
  expect(hazards.value.length).toBeGreaterThan(0);
});

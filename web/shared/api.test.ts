import { afterEach, expect, test, vi } from "vitest";
import { call, onThisHost } from "./api";

afterEach(() => vi.unstubAllGlobals());

const answer = (body: string, init: ResponseInit) =>
  vi.stubGlobal("fetch", async () => new Response(body, init));

test("a refusal carries the server's cause and when to try again", async () => {
  answer('{"detail": "slow down"}', { status: 429, headers: { "Retry-After": "7" } });
  const expected = { message: "slow down", retryAfterS: 7, temporary: true };
  await expect(call("/v1/sites")).rejects.toMatchObject(expected);
});

test("a proxy's error page is told by its status", async () => {
  answer("<html>", { status: 502 });
  await expect(call("/v1/sites")).rejects.toThrow("status 502");
});

test("no answer is temporary", async () => {
  vi.stubGlobal("fetch", () => Promise.reject(new TypeError("Failed to fetch")));
  await expect(call("/v1/sites")).rejects.toMatchObject({ status: 0, temporary: true });
});

test("a link is followed on this host", () => {
  expect(onThisHost("https://town.example/v1/sites?cursor=a")).toBe("/v1/sites?cursor=a");
});

import { expect, test } from "vitest";
import { fragmentOf, parseView, siteQuery, workStatuses } from "./view";

test("a link holds the whole view", () => {
  const link =
    "#page=devices&at=15.5,52.1,-4.3&site=7&list=repairs&days=90&layer=coverage" +
    "&status=dismissed&type=pothole,bump&work=scheduled&severity=4&since=2026-01-02&until=2026-03-04";
  expect(fragmentOf(parseView(link))).toBe(link);
});

test.each([
  "#at=12,95,4&site=-1&layer=<b>&severity=9&days=1",
  "#at=,,,&site=1e99&status=,&type=constructor",
  "#at=NaN,1,1&since=2026-13-45&until=0002-01-01&%zz",
])("what makes no sense in %s gets its default", (link) => {
  expect(fragmentOf(parseView(link))).toBe("#");
});

test("a filter by date takes in the whole of the local day", () => {
  const { since = "", until = "" } = siteQuery(
    parseView("#since=2026-01-02&until=2026-01-02"),
    null,
  );
  expect(new Date(since)).toEqual(new Date(2026, 0, 2));
  expect(Date.parse(until) + 1).toBe(new Date(2026, 0, 3).getTime());
});

test("closed sites are listed only when no open ones are shown", () => {
  expect(workStatuses(parseView(""))).toEqual(["confirmed", "candidate"]);
  expect(workStatuses(parseView("#status=dismissed"))).toEqual(["dismissed"]);
});

"""A site's next state, from what the evidence says and what an operator has decided."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from roadwatch.sites import Status, Work

SHOWN_ABOVE = 0.05  # a candidate less likely than this is left off the map
VERIFIED_BELOW = 0.03  # a repair has held once the damage is this unlikely
SURE_ABOVE = 0.8  # enough to question a dismissal


class Known(NamedTuple):
    """A site that is already stored, in the cell or its halo."""

    id: int
    own: bool  # False for a neighbouring cell's
    lat: float
    lon: float
    heading_deg: float | None
    status: Status
    work: Work | None
    decision: str | None
    decided_ms: int | None
    withdrawn: bool
    probability: float
    type_1: str | None
    failed_repair_ms: int | None
    outlived_evidence: bool  # it was established on evidence that has since left the window

    @property
    def choices(self) -> tuple[str | None, bool]:
        return self.decision, self.work == "scheduled"

    @property
    def decided(self) -> bool:
        return any(self.choices)


@dataclass
class Finding:
    """What the evidence alone says of one place."""

    site: Known | None
    status: Status | None  # None: too unlikely to show
    probability: float
    closed_ms: int | None = None  # when, if it counts as repaired on a 311 list's word
    evidence: str = ""  # as "9 of 14 passes, 6 phones"
    facts: dict[str, Any] = field(default_factory=dict)  # by column; empty if no report is left


@dataclass
class Change:
    site_id: int | None  # None for a new site
    values: dict[str, Any]
    history: list[tuple[str, str | None, int | None]]  # event, note, and time if not now


def change_for(finding: Finding) -> Change:
    site, values = finding.site, finding.facts
    closed_ms = finding.closed_ms if finding.status == "repaired" else None
    if site and site.decision == "confirmed" and (closed_ms or 0) > (site.decided_ms or 0):
        # The closing of its case is the town's later word.
        site, values = site._replace(decision=None), values | {"decision": None}
    status, work, history = _first_state(finding) if site is None else _next_state(site, finding)
    values = values | {
        "status": status or "candidate",
        "withdrawn": status is None,
        "work": work,
        "probability": finding.probability,
    }
    # A list may tell of repairs that were made years ago.
    dates = {"found": finding.facts.get("first_seen_ms"), "repaired": finding.closed_ms}
    if status != "repaired" or finding.facts.get("last_seen_ms", 0) > (finding.closed_ms or -1):
        dates = {}
    dated = [(event, note, dates.get(event)) for event, note in history]
    return Change(None if site is None else site.id, values, dated)


_State = tuple[Status | None, Work | None, list[tuple[str, str | None]]]
_UNVERIFIED = "its 311 case was closed: unverified, until traffic agrees"


def _first_state(finding: Finding) -> _State:
    status = finding.status
    history: list[tuple[str, str | None]] = [("found", finding.evidence)]
    if status == "repaired" and finding.closed_ms and finding.probability >= VERIFIED_BELOW:
        return status, "awaiting_verification", [*history, ("repaired", _UNVERIFIED)]
    if status in ("confirmed", "repaired"):
        history.append((status, finding.evidence))
    return status, None, history


def _next_state(site: Known, finding: Finding) -> _State:
    status, work, note = finding.status, site.work, finding.evidence
    if site.withdrawn and not site.decided:
        return _first_state(finding) if status else (None, None, [])
    if site.decision == "dismissed":
        found = status == "confirmed" and site.probability < SURE_ABOVE <= finding.probability
        return "dismissed", work, [("found_again", f"it stays dismissed: {note}")] * found
    if site.decision == "confirmed" or (work == "scheduled" and status in (None, "candidate")):
        doubted = finding.probability < SHOWN_ABOVE <= site.probability
        return site.status, work, [("doubted", f"traffic no longer finds it: {note}")] * doubted

    if status == "repaired":
        unverified = finding.probability >= VERIFIED_BELOW
        if site.status != "repaired":
            if finding.closed_ms and unverified:
                return status, "awaiting_verification", [("repaired", _UNVERIFIED)]
            ended = "; the scheduled work is taken as done" if work == "scheduled" else ""
            return status, None, [("repaired", f"traffic no longer finds it: {note}{ended}")]
        if work == "awaiting_verification" and not unverified:
            return (
                status,
                None,
                [("repair_verified", "traffic has passed since without finding it")],
            )
        return status, work, []

    work = None if work == "awaiting_verification" else work
    if status is None:
        return None, None, [("withdrawn", "the evidence no longer supports it")]
    if site.status == "repaired":
        return status, work, [("reopened", note)]
    event = "confirmed" if status == "confirmed" else "doubted"
    return status, work, [(event, note)] * (status != site.status)

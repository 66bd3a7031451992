"""One value for a segment from many passes. Each device has one voice, however often it drives."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any, NamedTuple

from roadwatch.segments import Values, grade_of
from roadwatch.times import DAY_MS, MINUTE_MS

RECENT_MS = 60 * DAY_MS  # before the newest pass; older ones may be of a surface since replaced
SAME_PASS_MS = MINUTE_MS  # a pass is seldom cut where the segment is, so it comes in parts


class Part(NamedTuple):
    device_id: int
    start_ms: int
    end_ms: int
    metres: float
    measured: Values


def fuse(parts: Sequence[Part], iri_scales: dict[int, float]) -> dict[str, Any]:
    """The columns of a segment that its passes decide."""
    last_seen_ms = max((part.end_ms for part in parts), default=None)
    voices, passes = [], 0
    for device_id, own in passes_by_device(parts).items():
        voices.append(voice := _combined([(1.0, _combined(each, mean=True)) for each in own]))
        if isinstance(iri := voice.get("iri_m_per_km"), float):
            voice["iri_m_per_km"] = iri * iri_scales.get(device_id, 1.0)
        passes += len(own)
    fused = _combined([(1.0, voice) for voice in voices])
    fused = {key: round(v, 2) if isinstance(v, float) else v for key, v in fused.items()}
    if isinstance(iri := fused.get("iri_m_per_km"), float):
        fused["grade"] = grade_of(iri)
    return {"fused": fused, "passes": passes, "devices": len(voices), "last_seen_ms": last_seen_ms}


def passes_by_device(parts: Sequence[Part]) -> dict[int, list[list[tuple[float, Values]]]]:
    """Each device's recent passes, newest first, each as the metres and values of its parts."""
    newest_ms = max((part.start_ms for part in parts), default=0)
    found: dict[int, list[list[tuple[float, Values]]]] = defaultdict(list)
    later_ms: dict[int, int] = {}
    for part in sorted(parts, key=lambda part: -part.start_ms):
        if part.start_ms < newest_ms - RECENT_MS:
            break
        if part.device_id not in later_ms or later_ms[part.device_id] - part.end_ms > SAME_PASS_MS:
            found[part.device_id].append([])
        found[part.device_id][-1].append((part.metres, part.measured))
        later_ms[part.device_id] = part.start_ms
    return found


def _combined(weighted: Iterable[tuple[float, Values]], mean: bool = False) -> Values:
    """Text by vote, where the earliest given wins a tie; numbers by median or weighted mean."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    numbers: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for weight, values in weighted:
        for name, value in values.items():
            if isinstance(value, str):
                votes[name][value] += round(100 * weight)
            elif value is not None:
                numbers[name].append((weight, value))
    found: Values = {name: vote.most_common(1)[0][0] for name, vote in votes.items()}
    for name, pairs in numbers.items():
        found[name] = float(
            sum(weight * value for weight, value in pairs) / sum(weight for weight, _ in pairs)
            if mean
            else median(value for _, value in pairs)
        )
    return found

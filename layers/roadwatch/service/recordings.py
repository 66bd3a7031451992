"""The recording job: the cloud's analysis of a drive replaces the phone's own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from itertools import batched
from pathlib import Path

import numpy as np

from roadwatch.errors import BadInput
from roadwatch.formats.recordings.options import ReadOptions, RecordingOptions
from roadwatch.formats.recordings.read import read_recording
from roadwatch.models import model_path, model_version
from roadwatch.motion import stream
from roadwatch.motion.analysis import MODEL_FILE, Analysis, analyze_recording, open_motion_model
from roadwatch.motion.recording import Recording
from roadwatch.reports import IN_THE_FUTURE, Batch, Report, latest_believable_ms
from roadwatch.segments import MAX_IRI, Stretch
from roadwatch.service.job_runner import Outcome, Task, run_job
from roadwatch.service.jobs import analysed_spans, requeue_recordings, span_key
from roadwatch.service.segments import replace_stretches
from roadwatch.service.unnamed_vehicles import vehicle_of
from roadwatch.store import evidence, jobs
from roadwatch.store.database import Connection
from roadwatch.times import to_ms
from roadwatch.town import Town

Span = tuple[int, int]  # Unix milliseconds, inclusive

BRIDGED_MS = 5000  # a shorter gap does not part a drive


def current_model() -> str:
    open_motion_model(path := model_path(MODEL_FILE))
    return model_version(path)


def run_recording(town: Town, task: Task) -> Outcome:
    options = RecordingOptions.model_validate(task.options)
    recording = read_placed(task.upload, options, task.name)
    analysis = analyze_recording(recording)
    spans = list(_spans(recording, analysis, options))
    batches = _batches(recording, analysis, spans)
    stretches = [] if options.check else list(_stretches(analysis))

    def store(db: Connection) -> list[str]:
        if not jobs.get(db, task.id, lock=True):
            return []  # its sender's data was deleted meanwhile
        device_id, earlier = task.device_id, analysed_spans(db, task.id)
        if earlier:
            device_id = earlier[0].device_id
        elif spans:
            device_id = vehicle_of(db, device_id, recording.track, (spans[0][0], spans[-1][1]))
        jobs.update(db, task.id, device_id=device_id)
        # With a corrected clock or track, or another model, the spans may differ.
        for then in earlier[len(spans) :]:
            evidence.delete_analysis(db, then)
        for index, ((start_ms, end_ms), batch) in enumerate(zip(spans, batches, strict=True)):
            evidence.replace_with_analysis(
                db,
                device_id,
                batch,
                upload=span_key(task.id, index),
                sensor="motion",
                start_ms=start_ms,
                end_ms=end_ms,
                model_version=analysis.model,
            )
        if options.check:
            return []
        left = {(then.start_ms, then.end_ms) for then in earlier}.difference(spans)
        replace_stretches(db, "roughness", device_id, stretches, sorted([*left, *spans]))
        return requeue_recordings(db, device_id, left)

    for other_id in town.database.write(store):
        run_job(town, other_id)
    counts = Counter(report.type for batch in batches for report in batch.reports)
    result = {
        "events": counts.total(),
        "potholes": counts["pothole"],
        "bumps": counts["bump"],
        "stretches": len(stretches),
        "distance_m": analysis.distance_m,
        "duration_s": analysis.duration_s,
        "notes": analysis.notes,
    }
    return Outcome(result, analysis.model)


def read_placed(path: Path, options: ReadOptions, name: str) -> Recording:
    """The recording, if it has the date and the positions that the map needs."""
    recording = read_recording(path, options, name=name)
    missing = [recording.undated] if recording.undated else []
    if not recording.track.has_positions:
        missing.append("no GPS positions: record with location on, or give a track with --gpx")
    if missing:
        raise BadInput("; ".join(missing))
    if recording.accel.time_s[-1] * 1000 > latest_believable_ms():
        raise BadInput(IN_THE_FUTURE)
    return recording


def _spans(recording: Recording, analysis: Analysis, options: RecordingOptions) -> Iterator[Span]:
    """When the phone was listening. In a gap, its track is no evidence of a sound road."""
    edges_ms: list[int] = []
    for run in stream.runs(recording):
        start_ms = round(run.start_s * 1000)
        if edges_ms and start_ms - edges_ms[-1] <= BRIDGED_MS:
            edges_ms.pop()
        else:
            edges_ms.append(start_ms)
        edges_ms.append(start_ms + run.length * 1000 // stream.GRID_HZ)
    # Nor is it while the phone is handled, so that time becomes a span of its own.
    for start_ms, end_ms in _handled(analysis):
        edges_ms += [start_ms, start_ms + 1, end_ms - 1, end_ms]
    spans = list(batched(sorted(edges_ms), 2, strict=True))
    first_ms, last_ms = map(to_ms, options.check) if options.check else (0, 2**63)
    for start_ms, end_ms in spans:
        if start_ms <= last_ms and end_ms >= first_ms:
            yield max(start_ms, first_ms), min(end_ms, last_ms)


def _handled(analysis: Analysis) -> list[Span]:
    spans = (1000 * analysis.handled_s).round().astype(int).tolist()
    return [(start_ms, end_ms) for start_ms, end_ms in spans if end_ms - start_ms > BRIDGED_MS]


def _batches(recording: Recording, analysis: Analysis, spans: list[Span]) -> list[Batch]:
    batches = [Batch() for _ in spans]
    edges_ms = np.array([(start_ms, end_ms + 1) for start_ms, end_ms in spans]).ravel()

    def batch_at(moment: datetime | None) -> Batch:
        place = int(edges_ms.searchsorted(to_ms(moment), "right")) if moment else 0
        return batches[place // 2] if place % 2 else Batch()

    for event in analysis.events:
        if event.lat is not None and (event.lat, event.lon) != (0, 0):
            peak = {"peak_accel_mps2": min(event.peak_accel_mps2, 1000.0)}
            report = Report.model_validate(asdict(event) | peak)
            batch_at(report.time).reports.append(report)
    for fix in recording.track.fixes():
        batch_at(fix["time"]).track.append(fix)
    handled = _handled(analysis)
    for batch, (first_ms, last_ms) in zip(batches, spans, strict=True):
        if any(start_ms <= first_ms and last_ms <= end_ms for start_ms, end_ms in handled):
            batch.track.clear()
    return batches


def _stretches(analysis: Analysis) -> Iterator[Stretch]:
    for each in analysis.roughness:
        if each.path and each.time and each.iri_m_per_km <= MAX_IRI:
            start_ms = to_ms(datetime.fromisoformat(each.time))
            end_ms = start_ms + round(each.duration_s * 1000)
            yield Stretch(start_ms, end_ms, each.path, {"iri_m_per_km": each.iri_m_per_km})

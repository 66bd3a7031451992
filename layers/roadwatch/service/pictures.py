"""The job that turns an uploaded picture into reports, crops and evidence of sound road."""

import hashlib

from roadwatch.cells import cells_near
from roadwatch.errors import BadInput
from roadwatch.files import CROPS
from roadwatch.formats.pictures import Picture, as_jpeg, read_picture
from roadwatch.pavement import segmentation
from roadwatch.pavement.regions import Mask
from roadwatch.reports import IN_THE_FUTURE, Batch, DetailedReport, Fix, latest_believable_ms
from roadwatch.service.detect import look_at
from roadwatch.service.job_runner import Outcome, Task
from roadwatch.service.pavement import store_survey, survey_picture
from roadwatch.service.segments import replace_stretches
from roadwatch.shots import Shot
from roadwatch.store import evidence, jobs
from roadwatch.store.database import Connection
from roadwatch.times import from_ms, to_ms
from roadwatch.town import Town
from roadwatch.vision.crops import crop_of
from roadwatch.vision.detector import Detection, Detector
from roadwatch.vision.ground import LOOKING_DOWN, View

CROP_SOURCE_SIDE_PX = 832  # twice what the detector needs, so that a small hole's crop is clear
MOST_REPORTS = 20
UNDATED = "it has no date, so it counts from when it came: --time gives one"
SAME_MOMENT_MS = 500  # the phone's reports this near in time were of this picture
SAME_SECOND_MS = 999  # or this near, where its EXIF has only whole seconds


def current_version() -> str:
    return f"{Detector().version}+{segmentation.Segmenter().version}"


def run_picture(town: Town, task: Task) -> Outcome:
    picture = read_picture(task.upload, task.name, CROP_SOURCE_SIDE_PX)
    shot = Shot.model_validate(task.options).over(picture.shot)
    fix = _fix_of(shot, task)
    survey = survey_picture(picture, shot)
    road = survey.segmentation.way_mask(segmentation.input_size(picture.size))
    # A picture of a wall, or of the night, says nothing of the road: it is no miss, and its boxes
    # are false.
    shows_road = bool(road.any())
    boxes = look_at(picture, Detector()).boxes[:MOST_REPORTS] if shows_road else []
    view = View.of(picture.size, shot, road)
    ids = [f"{task.id}-{number}" for number in range(MOST_REPORTS)]
    reports = [
        DetailedReport(
            **fix,
            id=report_id,
            type=box.type,
            confidence=box.confidence,
            ahead_m=round(view.ahead_m(box), 1),
            severity=view.severity(box),
            crop=_store_crop(town, task, picture, box, road),
        )
        for report_id, box in zip(ids, boxes, strict=False)
    ]
    # A close-up shows what lies underfoot, and not the road ahead.
    seen: Fix = {**fix, "heading_deg": None} if view.pitch >= LOOKING_DOWN else fix
    batch = Batch(list(reports), [seen] if shows_road else [])
    time_ms, version = to_ms(fix["time"]), current_version()
    slack_ms = SAME_MOMENT_MS if time_ms % 1000 or "time" in task.options else SAME_SECOND_MS

    def store(db: Connection) -> list[str]:
        wanted = jobs.get(db, task.id, lock=True)
        earlier = evidence.analysed_span(db, task.device_id, task.id)
        if not wanted:  # its sender's data was deleted meanwhile
            return [] if earlier else [report.crop for report in reports if report.crop]
        unused_crops = evidence.replace_with_analysis(
            db,
            task.device_id,
            batch,
            upload=task.id,
            sensor="vision",
            start_ms=time_ms - slack_ms,
            end_ms=time_ms + slack_ms,
            model_version=version,
            spot=evidence.Spot(ids, cells_near(fix["lat"], fix["lon"], fix["lat"], fix["lon"])),
        )
        # While its cells are locked.
        if earlier and (then_ms := sum(earlier) // 2) != time_ms:
            replace_stretches(db, "pavement", task.device_id, [], [(then_ms, then_ms)], task.id)
        store_survey(db, task.device_id, task.id, fix, survey)
        return unused_crops

    town.files.delete(*town.database.write(store))
    found = [
        vars(box) | {"ahead_m": report.ahead_m, "severity": report.severity}
        for box, report in zip(boxes, reports, strict=True)
    ]
    result = {"boxes": found, "shows_road": shows_road, "pavement": survey.as_json()}
    return Outcome(result | {"notes": [] if shot.time else [UNDATED]}, version)


def _fix_of(shot: Shot, task: Task) -> Fix:
    if shot.lat is None or shot.lon is None:
        raise BadInput(f"{task.name}: no position: it has no GPS tags, and none was sent with it")
    time = shot.time or from_ms(task.created_ms)
    if to_ms(time) > latest_believable_ms():
        raise BadInput(f"{task.name}: {IN_THE_FUTURE}")
    return Fix(
        time=time,
        lat=shot.lat,
        lon=shot.lon,
        accuracy_m=shot.accuracy_m,
        heading_deg=shot.heading_deg,
        speed_mps=shot.speed_mps,
    )


def _store_crop(town: Town, task: Task, picture: Picture, box: Detection, road: Mask) -> str:
    """Named by its content, so that running the job again leaves no second copy."""
    jpeg = as_jpeg(crop_of(picture.image, picture.size, box, road))
    key = f"{CROPS}{task.id}-{hashlib.sha256(jpeg).hexdigest()[:16]}.jpg"
    town.files.put(key, jpeg)
    return key

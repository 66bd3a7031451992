"""The tables of the model card, as Markdown."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from roadwatch.vision.detector import CLASSES, Detector
from training.detector.graph import Thresholds
from training.detector.scoring import Found, Matches, choose_thresholds, find
from training.pictures.lighting import Pixels, motion_blur


def report(detector: Detector, results: Sequence[Found], thresholds: Thresholds) -> Iterator[str]:
    """`detector` must keep its weak boxes too; `results` are its own, on validation pictures."""
    yield f"Thresholds: {thresholds.crack} for cracks, {thresholds.pothole} for potholes.\n"
    yield from scores(results, thresholds)
    yield "\n| false boxes | pictures | per picture |\n|---|---|---|"
    for view, name in (("dashboard", "dashboard views with no label"), ("sound", "sound road")):
        if clean := [r for r in results if r.example.view == view and not len(r.example.boxes)]:
            false = Matches(clean).kept(thresholds).sum() / len(clean)
            yield f"| {name} | {len(clean)} | {false:.2f} |"
    if dashboard := [result.example for result in results if result.example.view == "dashboard"]:
        yield "\n| dashboard views, simulated | F1 |\n|---|---|"
        for name, spoil in _spoilers().items():
            yield f"| {name} | {Matches(find(detector, dashboard, spoil)).f1(thresholds):.3f} |"


def scores(results: Sequence[Found], thresholds: Thresholds) -> Iterator[str]:
    labelled = [result for result in results if result.example.view != "sound"]
    # Thresholds chosen on one half and used on the other show what choosing them here adds.
    halves = labelled[::2], labelled[1::2]
    crossed = [
        Found(r.example, r.boxes[r.boxes[:, 4] >= np.take(levels, r.boxes[:, 5].astype(int))])
        for half, other in (halves, halves[::-1])
        if other and (levels := choose_thresholds(other).by_class())
        for r in half
    ]
    columns = ["pictures", "F1", "F1, thresholds from the other half", "mAP50", "two-class F1"]
    yield f"| | {' | '.join([*columns, *CLASSES])} |\n{'|---' * (1 + len(columns) + len(CLASSES))}|"
    for name, group in _groups(labelled).items():
        matches = Matches(group)
        figures = [
            matches.f1(thresholds),
            Matches(_groups(crossed).get(name, group)).f1(Thresholds()),
            matches.mean_average_precision(),
            Matches(group, cracks_as_one=True).f1(thresholds),
        ]
        cells = [f"{figure:.3f}" for figure in figures] + [
            f"{matches.f1(thresholds, [kind]):.2f} ({count})" if count else "-"
            for kind, count in enumerate(matches.present)
        ]
        yield f"| {name} | {len(group)} | {' | '.join(cells)} |"


def _groups(results: Sequence[Found]) -> dict[str, list[Found]]:
    full = [result for result in results if result.example.cracks_labelled]
    groups = {
        "all four classes": full,
        "dashboard views": [result for result in full if result.example.view == "dashboard"],
        **{
            country: [result for result in full if result.example.country == country]
            for country in sorted({result.example.country for result in full})
        },
        "potholes only": [result for result in results if not result.example.cracks_labelled],
    }
    return {name: group for name, group in groups.items() if group}


def _spoilers() -> dict[str, Callable[[Pixels], Pixels]]:
    random = np.random.default_rng(0)

    def darken(pixels: Pixels, brightness: float) -> Pixels:
        noisy = pixels * brightness + random.normal(0, 2, pixels.shape[:2])[..., None]
        return noisy.clip(0, 255).astype(np.uint8)

    return {
        "half as bright, with noise of 2 levels": lambda pixels: darken(pixels, 0.5),
        "a quarter as bright, with the same noise": lambda pixels: darken(pixels, 0.25),
        "motion blur of 5 pixels": lambda pixels: motion_blur(pixels, 5),
        "motion blur of 11 pixels": lambda pixels: motion_blur(pixels, 11),
    }

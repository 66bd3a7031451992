"""From data sets to motion.onnx: pretrain, fit and score each fold, then fit on everything."""

import copy
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from training.motion import drives, scores
from training.motion.baselines import score_baselines
from training.motion.coarse import Coarse, fit_coarse, is_coarse
from training.motion.drives import Drive
from training.motion.evaluate import (
    SLOWER_HZ,
    HeldOut,
    events_per_km_at,
    score_drives,
    score_folds,
    smooth_road,
)
from training.motion.examples import Examples, examples_of, joined, respliced
from training.motion.fit import Source, fit, fit_temperature, simulated_examples
from training.motion.graph import Graph, export
from training.motion.iri import fit_iri
from training.motion.network import Classifier
from training.motion.scores import oracle_f1

FOLDS = 4  # Pothole Lab's vehicles
MEMBERS = 6
SIMULATED_DRIVES = 4000
RESPLICINGS = 40
PRETRAINING_STEPS = 2000  # more, and it learns the simulation too well
FITTING_STEPS = 300
# Of a batch: how many examples each set gives, and the share of them that is sound road.
PORTIONS = {
    "simulated": (32, 0.4),
    "lab": (32, 0.33),
    "gonzalez": (44, 0.3),
    "own": (48, 0.5),
}


@dataclass(frozen=True)
class Lesson:
    """Examples from one set, and the fold that must not see them."""

    source: str
    examples: Examples
    fold: int | None = None


def train(
    out: Path, data: Path | None, own: Sequence[Drive], effort: float = 1.0, seed: int = 0
) -> dict[str, Any]:
    """Writes the model, and gives its scores. `effort` scales the data made and the steps taken."""

    def scaled(count: int) -> int:
        return max(round(count * effort), 8)

    torch.manual_seed(seed)
    lab = drives.pothole_lab(data) if data else []
    routes = drives.pittsburgh(data) if data else []
    folds = _folds(lab, routes[:3], own)
    simulated = simulated_examples(scaled(SIMULATED_DRIVES), seed)
    lessons = [Lesson("simulated", simulated)]
    lessons += _real_lessons(data, folds, routes[3:], scaled(RESPLICINGS), seed)
    iri = fit_iri(scaled(300), seed)

    print("pretraining on the simulation", file=sys.stderr)
    pretrained = [Classifier() for _ in range(MEMBERS)]
    fit(pretrained, [Source(_shaped(simulated), 128, 0.3)], scaled(PRETRAINING_STEPS), 6e-3)

    def fitted(fold: int | None) -> Graph:
        print("fitting on everything" if fold is None else f"fitting fold {fold}", file=sys.stderr)
        classifiers = copy.deepcopy(pretrained)
        fit(classifiers, _mixture(lessons, fold), scaled(FITTING_STEPS), 2e-3)
        return Graph(classifiers, _coarse(lessons, fold), iri.weights)

    graphs, final = [fitted(fold) for fold in range(len(folds))], fitted(None)
    temperature = _temperature(graphs, folds)
    with TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"fold{fold}.onnx") for fold in range(len(folds))]
        for graph, path in zip([*graphs, final], [*paths, out], strict=True):
            graph.temperature = temperature
            export(graph, path)
        table = {"held out": score_folds(folds, paths), "temperature": temperature}
    table["simulated IRI, median error"] = iri.median_error
    if data:
        table["baselines"] = score_baselines(lab, routes[:3])
        table["Pittsburgh F1 of an oracle"] = {
            f"within {reach_s} s": oracle_f1(routes[:3], reach_s) for reach_s in (1, 1.5, 3)
        }
        hungary = drives.hungary(data)
        table["Hungary, never trained on"] = score_drives([*hungary, smooth_road(hungary)], out)
        table["Hungary's events per km, by rate"] = {
            hz: events_per_km_at(hz, hungary, out) for hz in (100, 50, *SLOWER_HZ)
        }
    return table


def _folds(lab: list[drives.Snippet], laps: list[Drive], own: Sequence[Drive]) -> list[HeldOut]:
    vehicles = sorted({snippet.vehicle for snippet in lab})
    return [
        HeldOut(
            [snippet for snippet in lab if vehicles.index(snippet.vehicle) % FOLDS == fold],
            laps[fold::FOLDS],
            list(own[fold::FOLDS]),
        )
        for fold in range(FOLDS if lab else min(FOLDS, len(own)))
    ]


def _real_lessons(
    data: Path | None, folds: list[HeldOut], routes: list[Drive], times: int, seed: int
) -> list[Lesson]:
    random, lessons = np.random.default_rng(seed), []
    for number, fold in enumerate(folds):
        spliced = [respliced(fold.snippets, random) for _ in range(times if fold.snippets else 0)]
        for source, found in {"lab": spliced, "pittsburgh": fold.laps, "own": fold.own}.items():
            if found:
                lessons.append(Lesson(source, examples_of(found), number))
    if data:
        events = drives.gonzalez(data, {each.name for fold in folds for each in fold.snippets})
        spliced = [respliced(events, random) for _ in range(times // 2)]
        lessons += [
            Lesson("gonzalez", examples_of(spliced)),
            Lesson("pittsburgh", examples_of(routes)),
        ]
    return lessons


def _allowed(lessons: list[Lesson], fold: int | None, *sources: str) -> list[Examples]:
    return [
        each.examples
        for each in lessons
        if each.source in sources and (fold is None or each.fold != fold)
    ]


def _shaped(examples: Examples) -> Examples:
    return examples.pick(~is_coarse(examples.context))


def _coarse(lessons: list[Lesson], fold: int | None) -> Coarse:
    thinned = _allowed(lessons, fold, "simulated", "lab", "gonzalez")
    return fit_coarse(_allowed(lessons, fold, "pittsburgh", "own"), thinned)


def _mixture(lessons: list[Lesson], fold: int | None) -> list[Source]:
    by_source = {name: list(map(_shaped, _allowed(lessons, fold, name))) for name in PORTIONS}
    return [
        Source(joined(parts), *PORTIONS[name])
        for name, parts in by_source.items()
        if any(len(part.label) for part in parts)
    ]


def _temperature(graphs: list[Graph], folds: list[HeldOut]) -> float:
    odds, labels = [], []
    for graph, fold in zip(graphs, folds, strict=True):
        spliced = [scores.vehicle_drive(fold.snippets)[0]] if fold.snippets else []
        examples = _shaped(examples_of([*spliced, *fold.own]))
        if len(examples.label):
            with torch.no_grad():
                odds.append(graph.odds(examples.windows, examples.context))
            labels.append(examples.label)
    return fit_temperature(torch.cat(odds), torch.cat(labels)) if labels else 1.0

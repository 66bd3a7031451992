"""The second paper's pipeline: time, frequency and wavelet features into a classic classifier."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import fft, signal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from roadwatch.motion.track import Floats
from training.motion.drives import SNIPPET_HZ, Drive, Snippet
from training.motion.scores import WINDOW_S, Verdict, lap_windows, snippet_scores

HIGH_PASS_HZ = 3.0
BAND_HZ = 5
WAVELET_SCALES = (2, 3, 5, 8, 13)
LAP_HZ = 5

CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "SVM": lambda: make_pipeline(StandardScaler(), SVC(class_weight="balanced")),
    "decision tree": lambda: DecisionTreeClassifier(
        min_samples_leaf=3, class_weight="balanced", random_state=0
    ),
    "MLP": lambda: make_pipeline(StandardScaler(), MLPClassifier((32,), alpha=1, random_state=0)),
}


def prepared(accel: Floats, hz: float) -> Floats:
    """[3, n] turned by two Euler angles so that Z is up, without braking and turning."""
    x, y, z = accel.mean(axis=1)
    roll, pitch = np.arctan2(y, z), np.arctan2(-x, np.hypot(y, z))
    (cos_r, cos_p), (sin_r, sin_p) = np.cos([roll, pitch]), np.sin([roll, pitch])
    turn = [
        [cos_p, sin_p * sin_r, sin_p * cos_r],
        [0, cos_r, -sin_r],
        [-sin_p, cos_p * sin_r, cos_p * cos_r],
    ]
    level: Floats = np.array(turn) @ (accel - accel.mean(axis=1, keepdims=True))
    if hz > 2 * HIGH_PASS_HZ:  # as in the paper, the vertical keeps its slow part
        level[:2] = signal.sosfilt(
            signal.cheby2(11, 80, HIGH_PASS_HZ, "high", fs=hz, output="sos"), level[:2]
        )
    return level


def features(windows: Floats, hz: float) -> Floats:
    """[windows, axes, samples] to [windows, axes, features]."""
    length = windows.shape[-1]
    found = [*_statistics(windows), *_statistics(np.abs(signal.hilbert(windows)))]
    hertz, density = signal.periodogram(windows, hz)
    for least_hz in np.arange(0, min(hz / 2, 25), BAND_HZ):
        band = density[..., (hertz >= least_hz) & (hertz < least_hz + BAND_HZ)]
        found += [band.mean(-1), band.max(-1), _rms(band)]
    spectrum = fft.rfft(windows, 2 * length)
    for scale in WAVELET_SCALES:
        along = (np.arange(length) - length // 2) / scale
        bell = np.exp(-(along**2) / 2)
        haar = -np.sign(along) * (np.abs(along) <= 1)
        for wavelet in (bell * np.cos(5 * along), bell * (1 - along**2), haar):
            response = fft.irfft(spectrum * fft.rfft(wavelet, 2 * length))
            response = response[..., length // 2 : length // 2 + length]
            found += [_rms(response), _ten_point_height(response)]
    return np.stack(found, axis=-1)


def _rms(values: Floats) -> Floats:
    return np.asarray(np.sqrt((values**2).mean(-1)))


def _ten_point_height(values: Floats) -> Floats:
    ordered = np.sort(values)
    return np.asarray(ordered[..., -5:].mean(-1) - ordered[..., :5].mean(-1))


def _statistics(values: Floats) -> list[Floats]:
    highest, lowest = values.max(-1), values.min(-1)
    return [
        highest,
        lowest,
        values.mean(-1),
        _rms(values),
        highest - lowest,
        _ten_point_height(values),
    ]


def score_baselines(
    snippets: Sequence[Snippet], laps: Sequence[Drive]
) -> dict[str, dict[str, float]]:
    """On the model's folds. They are handed a window round each snippet's peak, which it is not."""
    lab = features(np.array([_round_the_peak(snippet) for snippet in snippets]), SNIPPET_HZ)
    labels = np.array([snippet.label for snippet in snippets])
    vehicles = np.array([snippet.vehicle for snippet in snippets])
    cut = [_lap_windows(lap) for lap in laps]
    road = features(np.concatenate([windows for windows, _ in cut]), LAP_HZ)
    pressed = np.concatenate([flags for _, flags in cut])
    lap_of = np.repeat(np.arange(len(cut)), [len(flags) for _, flags in cut])
    table = {}
    for name, make in CLASSIFIERS.items():
        for axes, shown in (("vertical", slice(2, 3)), ("three axes", slice(0, 3))):
            found = _held_out(make, lab[:, shown], labels, vehicles)
            table[f"{name}, {axes}"] = snippet_scores(
                list(map(Verdict, labels, found, strict=True))
            ) | {
                "Pittsburgh F1": f1_score(pressed, _held_out(make, road[:, shown], pressed, lap_of))
            }
    return table


def _round_the_peak(snippet: Snippet) -> Floats:
    accel = prepared(snippet.accel, SNIPPET_HZ)
    accel = np.pad(accel, ((0, 0), (0, max(SNIPPET_HZ - accel.shape[1], 0))))
    first = np.clip(np.abs(accel[2]).argmax() - SNIPPET_HZ // 2, 0, accel.shape[1] - SNIPPET_HZ)
    return accel[:, first : first + SNIPPET_HZ]


def _lap_windows(lap: Drive) -> tuple[Floats, Any]:
    numbers, pressed = lap_windows(lap)
    accel, length = lap.recording.accel, round(WINDOW_S * LAP_HZ)
    times_s = accel.time_s[0] + np.arange((numbers[-1] + 1) * length) / LAP_HZ
    even = prepared(accel.at(times_s).astype(float), LAP_HZ)
    return even.reshape(3, -1, length).transpose(1, 0, 2)[numbers], pressed


def _held_out(make: Callable[[], Any], rows: Floats, labels: Any, groups: Any) -> Any:
    rows, found = rows.reshape(len(rows), -1), labels.copy()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for group in np.unique(groups):
            out = groups == group
            found[out] = make().fit(rows[~out], labels[~out]).predict(rows[out])
    return found

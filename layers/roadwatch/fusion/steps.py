"""Tracks as straight steps, and which steps pass which places."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from roadwatch import tracks
from roadwatch.cells import HALO_M
from roadwatch.fusion.arrays import (
    Columns,
    Flags,
    Floats,
    Ints,
    Points,
    changes,
    order_by,
    since_previous,
    time_key,
)
from roadwatch.fusion.evidence import MAX_SIGMAS, Evidence, Plane
from roadwatch.fusion.rates import VISION
from roadwatch.times import MINUTE_MS

STILL_MPS = 0.5
ROAD_HALF_WIDTH_M = 12.0  # two lanes, and the error of most fixes
OVERRUN_M = 3.0  # closes the wedge between two steps on the outside of a bend
GLANCE_M = 10.0  # what a photo with no heading may have shown, on any side

_SQUARE_M = 160.0


@dataclass
class Steps(Columns):
    """In order of device, then time."""

    device: Ints
    trip: Ints
    sensors: Ints
    start_ms: Ints
    duration_ms: Ints  # 0 for a photo with no heading
    start: Points
    direction: Points  # 0 where the phone stood still
    length_m: Floats

    def at(self, device: Ints, time_ms: Ints) -> tuple[Ints, Flags]:
        """The step that each device was taking at each time, and whether there is one."""
        slack_ms = 2000  # a report may fall just outside its batch's track
        keys = time_key(self.device, self.start_ms)
        step = np.searchsorted(keys, time_key(device, time_ms), "right") - 1
        later = np.searchsorted(keys, time_key(device, time_ms + slack_ms), "right") - 1
        end_ms = self.start_ms + self.duration_ms
        covered = (step >= 0) & (self.device[step] == device) & (time_ms <= end_ms[step])
        step = np.where(covered, step, later)
        found = (step >= 0) & (self.device[step] == device) & (self.duration_ms[step] > 0)
        return step, found & (time_ms <= end_ms[step] + slack_ms)

    def new_share(self, sensor: int) -> Floats:
        """How much of each step that sensor drove for the first time: an upload repeats a track."""
        running = self.sensors >> sensor & 1
        end = time_key(self.device, self.start_ms + self.duration_ms) * running
        new_ms = np.minimum(np.diff(np.maximum.accumulate(end), prepend=0), self.duration_ms)
        return np.asarray(new_ms / np.maximum(self.duration_ms, 1))

    def visits(self, plane: Plane) -> tuple[int, int]:
        """How many times a phone came through the cell itself, and how many phones did."""
        inside = plane.outside_m(self.start) <= 0
        device, gap_ms = self.device[inside], since_previous(self.start_ms[inside])
        return int((changes(device) | (gap_ms > MINUTE_MS)).sum()), int(changes(device).sum())


def steps_of(evidence: Evidence) -> Steps:
    pieces = evidence.pieces
    pieces = pieces.take(order_by(pieces.device, pieces.start_ms))
    blobs = pieces.points.tolist()
    packed = np.frombuffer(b"".join(blobs), "<i4").reshape(-1, 3)
    sizes = np.fromiter(map(len, blobs), int, len(blobs)) // tracks.POINT.size
    piece = np.repeat(np.arange(len(pieces)), sizes)
    time_ms = pieces.start_ms[piece] + packed[:, 0]
    scale = tracks.UNITS_PER_DEGREE
    place = evidence.plane.place(packed[:, 1] / scale, packed[:, 2] / scale)

    # A phone that posts every few seconds sends one drive as many pieces.
    drive = (changes(pieces.device, pieces.trip, pieces.sensors) | pieces.analysed).cumsum()
    drive = (2 * drive + pieces.analysed)[piece]
    stride, duration_ms = np.diff(place), np.diff(time_ms)
    length_m = np.abs(stride)
    joined = (drive[1:] == drive[:-1]) & (length_m <= tracks.MAX_STEP_M)
    joined &= (duration_ms > 0) & (duration_ms <= tracks.MAX_GAP_S * 1000)
    glance = (pieces.analysed & (sizes == 1) & (pieces.sensors == 1 << VISION))[piece]
    glance[:-1] &= ~joined
    first = np.flatnonzero(np.append(joined, False)[: len(piece)] | glance)
    first = first[order_by(pieces.device[piece[first]], time_ms[first])]

    last = first + ~glance[first]
    stride, duration_ms = place[last] - place[first], time_ms[last] - time_ms[first]
    length_m = np.abs(stride)
    moving = length_m * 1000 > STILL_MPS * duration_ms
    own = piece[first]
    direction = stride * (moving / np.maximum(length_m, 1e-9))
    return Steps(
        pieces.device[own], pieces.trip[own], pieces.sensors[own], time_ms[first], duration_ms,
        place[first], direction, length_m,
    )  # fmt: skip


def passing(steps: Steps, places: Points, sigma_m: Floats) -> tuple[Ints, Ints, Ints]:
    """Each place with each step that goes by it, and when."""
    # A poor fix puts a place beside the road, where it would otherwise seem that nobody drives.
    half_width_m = np.clip(MAX_SIGMAS * sigma_m, ROAD_HALF_WIDTH_M, HALO_M - 10)
    glance = steps.duration_ms == 0
    usable = np.flatnonzero((steps.direction != 0) | glance)
    glance, length_m = glance[usable], steps.length_m[usable]
    axis = steps.direction[usable] + glance
    middle = steps.start[usable] + axis * length_m / 2
    reach_m = length_m / 2 + np.where(glance, GLANCE_M, OVERRUN_M)
    # Two affine maps for each step, each of which sends its rectangle to between -1 and 1.
    offset = middle * axis.conj()
    along = (np.array([axis.real, axis.imag, -offset.real]) / reach_m).astype(np.float32)
    across = np.array([-axis.imag, axis.real, -offset.imag], np.float32)
    points = np.array([places.real, places.imag, np.ones(len(places))], np.float32).T
    narrowed = points / half_width_m.astype(np.float32)[:, None]

    found = [np.empty((2, 0), int)]
    # A step can pass only the places in its own square and around it.
    east, north = np.floor(middle.real / _SQUARE_M), np.floor(middle.imag / _SQUARE_M)
    square = (east * 1024 + north).astype(int)
    order = order_by(square)
    along, across, near = along[:, order], across[:, order], middle[order]
    around_m = reach_m[order]
    heads = np.flatnonzero(changes(square[order]))
    within = np.ones((len(heads), len(places)), bool)
    for own, theirs in ((places.real, near.real), (places.imag, near.imag)):
        within &= own + half_width_m >= np.minimum.reduceat(theirs - around_m, heads)[:, None]
        within &= own - half_width_m <= np.maximum.reduceat(theirs + around_m, heads)[:, None]
    for near_leg, (first, end) in zip(within, pairwise([*heads.tolist(), len(order)]), strict=True):
        rows = np.flatnonzero(near_leg)
        x, y = points[rows] @ along[:, first:end], narrowed[rows] @ across[:, first:end]
        inside = np.maximum(np.abs(x, out=x), np.abs(y, out=y), out=x) <= 1
        row, column = np.divmod(np.flatnonzero(inside), end - first)
        found.append(np.array([rows[row], order[first + column]]))
    place, step = np.concatenate(found, axis=1)

    ahead_m = ((places[place] - middle[step]) * axis[step].conj()).real
    share = np.clip(0.5 + ahead_m / np.maximum(length_m[step], 1e-9), 0, 1)
    step = usable[step]
    return place, step, steps.start_ms[step] + (share * steps.duration_ms[step]).astype(int)

"""Draws an analysis: the vertical signal with its events, and the roughness below it."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from roadwatch.motion.analysis import Analysis

WIDTH, HEIGHT = 1600, 760
LEFT, RIGHT = 70, WIDTH - 30
SIGNAL_TOP, SIGNAL_BOTTOM, IRI_TOP, IRI_BOTTOM = 90, 440, 510, 700
INK, GRID, SIGNAL = "#222222", "#e3e3e3", "#56657a"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {
    "pothole": "#d55e00",
    "bump": "#0072b2",
    "good": "#009e73",
    "fair": "#e69f00",
    "poor": "#d55e00",
}


def draw(analysis: Analysis, title: str) -> Image.Image:
    picture = Image.new("RGB", (WIDTH, HEIGHT), "white")
    pen = _Pen(ImageDraw.Draw(picture), analysis.duration_s)
    pen.text(LEFT, 26, title[:120], size=22)
    for elapsed_s in _ticks(analysis.duration_s, 12):
        x = pen.x(elapsed_s)
        for top, bottom in ((SIGNAL_TOP, SIGNAL_BOTTOM), (IRI_TOP, IRI_BOTTOM)):
            pen.canvas.line([(x, top), (x, bottom)], GRID)
        pen.text(x, IRI_BOTTOM + 16, f"{elapsed_s:g}", "mm")
    pen.text((LEFT + RIGHT) / 2, IRI_BOTTOM + 42, "seconds from the first sample", "mm")
    _signal(pen, analysis)
    _roughness(pen, analysis)
    return picture


class _Pen:
    def __init__(self, canvas: ImageDraw.ImageDraw, duration_s: float) -> None:
        self.canvas, self.pixels_per_s = canvas, (RIGHT - LEFT) / duration_s

    def x(self, elapsed_s: float) -> float:
        return LEFT + elapsed_s * self.pixels_per_s

    def text(self, x: float, y: float, words: str, anchor: str = "lm", size: int = 16) -> None:
        self.canvas.text((x, y), words, INK, ImageFont.load_default(size), anchor)

    def level(self, y: float, value: float) -> None:
        self.canvas.line([(LEFT, y), (RIGHT, y)], GRID)
        self.text(LEFT - 10, y, f"{value:g}", "rm")

    def mark(self, x: float, y: float, name: str) -> None:
        """A pothole points down and a bump up; a grade is a square."""
        sides, turn = {"pothole": (3, 180), "bump": (3, 0)}.get(name, (4, 0))
        self.canvas.regular_polygon((x, y, 9), sides, turn, COLOURS[name])

    def heading(self, top: float, words: str, legend: tuple[str, ...]) -> None:
        self.text(LEFT, top - 22, words)
        for place, name in enumerate(legend, -len(legend)):
            self.mark(RIGHT + 100 * place, top - 22, name)
            self.text(RIGHT + 100 * place + 14, top - 22, name)


def _signal(pen: _Pen, analysis: Analysis) -> None:
    elapsed_s, lowest, highest = analysis.envelope
    most = 1.15 * max(3.0, *(event.peak_accel_mps2 for event in analysis.events), highest.std() * 5)
    middle, pixels = (SIGNAL_TOP + SIGNAL_BOTTOM) / 2, (SIGNAL_BOTTOM - SIGNAL_TOP) / 2 / most
    pen.heading(SIGNAL_TOP, "Vertical acceleration, m/s^2", ("pothole", "bump"))
    for value in _ticks(most, 4):
        for signed in {value, -value}:
            pen.level(middle - signed * pixels, signed)
    columns = (LEFT + elapsed_s * pen.pixels_per_s).astype(int)
    firsts = np.flatnonzero(np.diff(columns, prepend=-1))
    lows = np.minimum.reduceat(lowest, firsts).clip(-most, most)
    highs = np.maximum.reduceat(highest, firsts).clip(-most, most)
    for x, low, high in zip(columns[firsts], lows, highs, strict=True):
        right = x + math.floor(0.1 * pen.pixels_per_s)
        pen.canvas.rectangle((x, middle - high * pixels, right, middle - low * pixels), SIGNAL)
    for event in analysis.events:
        pen.mark(pen.x(event.elapsed_s), middle - event.peak_accel_mps2 * pixels - 12, event.type)


def _roughness(pen: _Pen, analysis: Analysis) -> None:
    pen.heading(IRI_TOP, "Estimated IRI for each 100 m, m/km", ("good", "fair", "poor"))
    most = 1.05 * max([4.0, *(each.iri_m_per_km for each in analysis.roughness)])
    pixels = (IRI_BOTTOM - IRI_TOP) / most
    for value in _ticks(most, 5):
        pen.level(IRI_BOTTOM - value * pixels, value)
    for each in analysis.roughness:
        left, right = pen.x(each.elapsed_s), pen.x(each.elapsed_s + each.duration_s)
        top = IRI_BOTTOM - each.iri_m_per_km * pixels
        pen.canvas.rectangle((left, top, max(left, right - 2), IRI_BOTTOM), COLOURS[each.grade])
    if not analysis.roughness:
        words = "None: it needs 100 m of driving with GPS"
        pen.text((LEFT + RIGHT) / 2, (IRI_TOP + IRI_BOTTOM) / 2, words, "mm")


def _ticks(most: float, count: int) -> list[float]:
    """Round values from 0 up, at most `count` steps of them."""
    decade = 10 ** math.floor(math.log10(most / count))
    step = next(decade * each for each in (1, 2, 5, 10) if decade * each * count >= most)
    return [step * index for index in range(int(most / step) + 1)]

"""Learns how each device differs: its false alarms, the lag of its fixes, and its jolts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from roadwatch.fusion.arrays import Flags, Floats, Ints, total
from roadwatch.fusion.cell import Fused
from roadwatch.fusion.rates import MOTION, VISION, DeviceRates, Rates
from roadwatch.fusion.residuals import Residuals, Truth

# The columns of a tally. The first three are pairs, for motion and vision.
_KM, _FALSE, _TRUE = slice(0, 2), slice(2, 4), slice(4, 6)
_LAG_SUM, _LAG_WEIGHT, _GAIN_SUM, _JOLTS = range(6, 10)
_RECORD = np.dtype([("device", "<i4"), ("counts", "<f4", 10)])

# What is assumed of a device before it has shown anything.
_IMAGINED_ALARMS = 2.0
_LAG_SPREAD_S = 0.2
_IMAGINED_JOLTS = 4.0


@dataclass
class DeviceTally:
    device: Ints
    counts: Floats  # a row for each device

    @classmethod
    def sum(cls, tallies: Sequence[Self]) -> Self:
        if not tallies:
            return cls.from_bytes(b"")
        device, row = np.unique(np.concatenate([t.device for t in tallies]), return_inverse=True)
        return cls(device, total(row, np.concatenate([t.counts for t in tallies]), len(device)))

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        records = np.frombuffer(packed, _RECORD)
        return cls(records["device"].astype(int), records["counts"].astype(float))

    def to_bytes(self) -> bytes:
        records = np.empty(len(self.device), _RECORD)
        records["device"], records["counts"] = self.device, self.counts
        return records.tobytes()

    def driven_km(self) -> float:
        return float(self.counts[:, _KM][:, MOTION].sum())

    def with_excess_as_false(self) -> Self:
        """As if a device that reports three times what the median one does found no more damage."""
        counts = self.counts.copy()
        for source in (MOTION, VISION):
            km, false, true = (counts[:, part][:, source] for part in (_KM, _FALSE, _TRUE))
            if (drove := km > 0).any():
                usual = km * np.median((false + true + 1)[drove] / km[drove])
                false += (true - usual).clip(min=0) * (drove & (false + true > 3 * usual))
        return type(self)(self.device, counts)

    def reliability(self) -> dict[int, float]:
        """The share of each device's reports that fusion believes."""
        true, false = self.counts[:, _TRUE].sum(axis=1), self.counts[:, _FALSE].sum(axis=1)
        judged = true + false >= 0.5
        shares = (true[judged] / (true + false)[judged]).round(2)
        return dict(zip(self.device[judged].tolist(), shares.tolist(), strict=True))


def device_tally(fused: Fused, truth: Truth, residuals: Residuals) -> DeviceTally:
    steps, sightings = fused.steps, fused.sightings
    device = np.unique(np.concatenate([fused.evidence.pieces.device, sightings.device]))
    size, counts = len(device), np.zeros((len(device), _RECORD["counts"].shape[0]))
    middle = steps.start + steps.direction * steps.length_m / 2
    km = steps.length_m / 1000 * (fused.evidence.plane.outside_m(middle) <= 0)
    driver, sender = (
        np.searchsorted(device, steps.device),
        np.searchsorted(device, sightings.device),
    )
    judged = (sightings.witness > 0) & ~_on_its_word_alone(fused)
    for source in (MOTION, VISION):
        own = (sightings.source == source) & judged
        counts[:, _KM][:, source] = total(driver, km * steps.new_share(source), size)
        counts[:, _FALSE][:, source] = total(sender, truth.false * own, size)
        counts[:, _TRUE][:, source] = total(sender, truth.true * own, size)

    row = residuals.sighting
    _, _, lag_s, gain = fused.rates.of_devices(sightings.device[row]).T
    speed_mps, weight = sightings.speed_mps[row], sightings.sigma_m[row] ** -2.0
    short_m = lag_s * speed_mps - residuals.ahead_m
    felt = ~np.isnan(residuals.log_jolt)
    counts[:, _LAG_SUM] = total(sender[row], weight * speed_mps * short_m, size)
    counts[:, _LAG_WEIGHT] = total(sender[row], weight * speed_mps**2, size)
    counts[:, _GAIN_SUM] = total(sender[row][felt], (residuals.log_jolt + np.log(gain))[felt], size)
    counts[:, _JOLTS] = total(sender[row], felt, size)
    return DeviceTally(device, counts)


def _on_its_word_alone(fused: Fused) -> Flags:
    """Sightings where nobody else has been.

    Nothing shows such a one to be false, so it says nothing of its device.
    """
    sightings, claims = fused.sightings, fused.claims
    passes = total(fused.passes.candidate, fused.passes.chances.any(axis=1), len(fused.candidates))
    alone = np.zeros(len(sightings), bool)
    alone[claims.sighting] = passes[claims.candidate] <= 1
    alone[claims.sighting] &= fused.background.unseen.max(axis=1)[claims.candidate] < 0.01
    return alone


def fleet_false_per_km(tally: DeviceTally) -> Floats:
    """The rate of a usual device: the few that rattle are held to three times the fleet's."""
    rates = Rates().false_per_km
    km, false = tally.counts[:, _KM], tally.counts[:, _FALSE]
    false = false * (km > 0)
    start = usual = rates[:2].copy()
    for _ in range(4):
        held = np.minimum(false, 3 * (usual * km + _IMAGINED_ALARMS))
        usual = (held.sum(axis=0) + 20 * start) / (km.sum(axis=0) + 20)
    rates[:2] = np.maximum(usual, 0.05)
    return rates


def device_rates(tally: DeviceTally, rates: Rates) -> dict[int, DeviceRates]:
    counts = tally.counts
    false, expected = counts[:, _FALSE], _expected(tally, rates)
    noise = (false + _IMAGINED_ALARMS) / (expected + _IMAGINED_ALARMS)
    # What is assumed must not shield a device whose alarms are beyond doubt.
    noise = np.maximum(noise, (false - 2 * np.sqrt(false)) / (expected + 0.2))
    lag_s = counts[:, _LAG_SUM] / (counts[:, _LAG_WEIGHT] + _LAG_SPREAD_S**-2)
    gain = np.exp(counts[:, _GAIN_SUM] / (counts[:, _JOLTS] + _IMAGINED_JOLTS))
    rows = np.column_stack([noise.clip(min=0.2), lag_s, gain]).round(3).tolist()
    return {id_: DeviceRates(*row) for id_, row in zip(tally.device.tolist(), rows, strict=True)}


def misjudged(tally: DeviceTally, rates: Rates) -> dict[int, DeviceRates]:
    """New rates for the devices that have turned out far noisier than `rates` allows."""
    allowed = _expected(tally, rates) * rates.of_devices(tally.device)[:, :2]
    noisier = (tally.counts[:, _FALSE] > 5 * allowed + 20).any(axis=1)
    learned = device_rates(tally, rates)
    return {device: learned[device] for device in tally.device[noisier].tolist()}


def _expected(tally: DeviceTally, rates: Rates) -> Floats:
    """The false alarms of a usual device that had driven as far as each."""
    km, true, false = (tally.counts[:, part] for part in (_KM, _TRUE, _FALSE))
    # How far a device with no track drove shows only in how much real damage it found.
    untracked = km == 0
    false_per_true = ((false * ~untracked).sum(axis=0) + 10) / (
        (true * ~untracked).sum(axis=0) + 10
    )
    return np.where(untracked, (true + 5) * false_per_true, km * rates.false_per_km[:2])

"""The fast routines, each against a plain way to get the same answer."""

import json
from datetime import timedelta

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from roadwatch import tracks
from roadwatch.cells import cell_of, cells_near, moved
from roadwatch.fusion.arrays import best_of_each, order_by
from roadwatch.fusion.rates import DeviceRates, Rates
from roadwatch.fusion.steps import OVERRUN_M, ROAD_HALF_WIDTH_M, Steps, passing
from tests.support.street import START

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(0, 200), st.lists(st.integers(0, 61), min_size=1, max_size=4))
def test_packed_keys_sort_as_lexsort_does(seed, size, widths):
    rng = np.random.default_rng(seed)
    keys = [rng.choice(rng.integers(-(2**width), 2**width, 4), size) for width in widths]

    assert order_by(*keys).tolist() == np.lexsort(keys[::-1]).tolist()


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-3, 3))))
def test_the_best_of_each_group_is_its_first_highest(rows):
    group, score = np.array(rows, int).reshape(-1, 2).T
    plain = [max(np.flatnonzero(group == g), key=score.__getitem__) for g in sorted(set(group))]

    assert best_of_each(group, score).tolist() == plain


@given(seeds)
def test_a_step_passes_the_places_in_its_rectangle(seed):
    rng, size = np.random.default_rng(seed), 60
    start, places = rng.uniform(-250, 250, (2, size, 2)) @ [1, 1j]
    direction, length_m = np.exp(1j * rng.uniform(0, 7, size)), rng.uniform(5, 300, size)
    ones = np.ones(size, int)
    steps = Steps(ones, ones, ones, ones, 8000 * ones, start, direction, length_m)

    place, step, _ = passing(steps, places, np.zeros(size))

    offset = (places[:, None] - start) * direction.conj() - length_m / 2
    beyond_m = np.maximum(
        abs(offset.real) - length_m / 2 - OVERRUN_M, abs(offset.imag) - ROAD_HALF_WIDTH_M
    )
    found = np.zeros((size, size), bool)
    found[place, step] = True
    assert found[beyond_m < -0.01].all() and not found[beyond_m > 0.01].any()


@given(seeds, st.floats(-89, 89), st.sampled_from([-180, 0.5, 179.999]))
def test_every_cell_near_a_kept_fix_gets_a_piece_that_holds_it(seed, lat, lon):
    rng, track, heading_deg = np.random.default_rng(seed), [], 0
    for second in range(150):
        heading_deg += rng.normal(0, 15)
        lat, lon = moved(lat, lon, heading_deg, 14)
        track.append({"time": START + timedelta(seconds=second), "lat": lat, "lon": lon})

    pieces = list(tracks.cut(track))

    for fix in [track[0], *track[8::8], track[-1]]:
        time_ms, place = fix["time"].timestamp() * 1000, (fix["lat"], fix["lon"])
        holders = {piece.cell for piece in pieces if piece.start_ms <= time_ms <= piece.end_ms}
        assert holders >= {cell_of(*place), *cells_near(*place, *place)}


def test_rates_survive_being_stored():
    rates = Rates(lag_s=0.8, devices={7: DeviceRates(motion_noise=9)})

    read = Rates.from_json(json.loads(json.dumps(rates.to_json())))

    assert read.to_json() == rates.to_json()
    assert read.of_devices(np.array([7, 8]))[:, 0].tolist() == [9, 1]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.pavement_peers import skfuzzy_controller
from roadwatch.pavement import SpeedController, SpeedRules
from roadwatch.pavement.speed import SPEEDS, raw_speed

speed = SpeedController()
numbers = st.floats(-1e6, 1e6) | st.floats(0, 1) | st.floats(-50, 50)
CAUTIOUS = SpeedRules(
    steering_deg=[(0, 4), (10, 5), (30, 12)],
    speed=[(0.1, 0.1), (0.4, 0.15), (0.9, 0.2)],
    rules=[["slow"] * 3, ["medium", "slow", "slow"], ["fast", "medium", "slow"]],
)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("rules", [SpeedRules(), CAUTIOUS])
def test_the_raw_surface_agrees_with_scikit_fuzzy(rules):
    reference = skfuzzy_controller(rules)
    for score, degrees in np.random.default_rng(0).random((40, 2)) * (1, 45):
        assert raw_speed(rules, score, degrees) == pytest.approx(
            reference(score, degrees), abs=0.01
        )


def test_only_good_pavement_with_little_steering_gives_full_speed():
    assert speed(1, 0) == 1
    assert speed(0.5, 0) < 0.7
    assert speed(1, 22) < 0.7


def test_bad_pavement_or_much_steering_gives_nearly_the_least_whatever_the_other():
    assert 0 < speed.least < 0.25
    assert max(speed(0.25, 0), speed(1, 35), speed(1, -90)) < speed.least + 0.06


@given(numbers, numbers, numbers, numbers)
def test_worse_input_never_raises_the_speed(score, other_score, turn, other_turn):
    worse = speed(min(score, other_score), max(turn, other_turn, key=abs))
    assert speed.least <= worse <= speed(score, turn) <= 1


def triples(most):
    return st.tuples(*[st.tuples(st.floats(0, most), st.floats(0.001, most))] * 3)


@given(
    triples(1), triples(90), triples(1), st.lists(st.sampled_from(SPEEDS), min_size=9, max_size=9)
)
def test_any_rules_give_a_monotone_factor_from_0_to_1(condition, steering, output, nine):
    rules = [nine[:3], nine[3:6], nine[6:]]
    own = SpeedController(
        SpeedRules(condition=condition, steering_deg=steering, speed=output, rules=rules)
    )
    factors = np.array([[own(s, d) for d in range(0, 91, 9)] for s in np.linspace(1, 0, 11)])
    assert (np.diff(factors, axis=0) <= 0).all() and (np.diff(factors, axis=1) <= 0).all()
    assert factors.min() >= 0 and factors.max() <= 1


@given(st.floats(0, 1), st.floats(0, 45))
def test_the_factor_stays_under_the_rescaled_raw_surface(score, degrees):
    rules = SpeedRules()
    assert speed(score, degrees) <= raw_speed(rules, score, degrees) / raw_speed(rules, 1, 0) + 1e-3


@given(st.sampled_from([None, float("nan"), float("inf"), -float("inf")]), numbers)
def test_unknown_input_gives_the_least(unknown, known):
    assert speed(unknown, known) == speed(known, unknown) == speed.least

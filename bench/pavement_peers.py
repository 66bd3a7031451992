"""The speed controller as scikit-fuzzy builds it: a reference for both its values and its speed."""

from collections.abc import Callable

import numpy as np
import skfuzzy
from skfuzzy import control

from roadwatch.pavement.speed import SPEEDS, SpeedRules


def skfuzzy_controller(rules: SpeedRules) -> Callable[[float, float], float]:
    condition = control.Antecedent(np.linspace(0, 1, 101), "condition")
    steering = control.Antecedent(np.linspace(0, 90, 181), "steering")
    speed = control.Consequent(np.linspace(0, 1, 101), "speed")
    for variable, names, sets in (
        (condition, "012", rules.condition),
        (steering, "012", rules.steering_deg),
        (speed, SPEEDS, rules.speed),
    ):
        for name, (centre, sigma) in zip(names, sets, strict=True):
            variable[name] = skfuzzy.gaussmf(variable.universe, centre, sigma)
    nine = [
        control.Rule(condition[str(row)] & steering[str(column)], speed[rules.rules[row][column]])
        for row in range(3)
        for column in range(3)
    ]
    simulation = control.ControlSystemSimulation(control.ControlSystem(nine), cache=False)

    def raw_speed(score: float, steering_deg: float) -> float:
        simulation.inputs({"condition": score, "steering": steering_deg})
        simulation.compute()
        return float(simulation.output["speed"])

    return raw_speed

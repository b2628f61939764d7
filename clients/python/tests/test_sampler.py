import math
import time

import optuna
import pytest
from gprd import OptunaSampler

pytestmark = pytest.mark.usefixtures("client")


def bowl(trial):
    rate = trial.suggest_float("rate", 1e-5, 1, log=True)
    layers = trial.suggest_int("layers", 1, 15, step=2)
    kind = trial.suggest_categorical("value", ["a", None, 3])
    return (math.log10(rate) + 3) ** 2 + (layers - 7) ** 2 / 10 + (kind is not None)


@pytest.mark.parametrize("sign", [1, -1])
def test_it_finds_the_optimum_of_a_mixed_space(sign):
    study = optuna.create_study(
        sampler=OptunaSampler(seed=0), direction="minimize" if sign > 0 else "maximize"
    )
    study.optimize(lambda trial: sign * bowl(trial), n_trials=35)
    assert (study.best_params["layers"], study.best_params["value"]) == (7, None)
    assert abs(study.best_value) < 0.02


def test_parallel_trials_are_not_suggested_twice():
    def slow(trial):
        a = trial.suggest_int("a", 0, 5)
        time.sleep(0.02)
        return (a - 2) ** 2 + (trial.suggest_int("b", 0, 5) - 3) ** 2

    study = optuna.create_study(sampler=OptunaSampler(seed=0))
    study.optimize(slow, n_trials=1)
    study.optimize(slow, n_trials=23, n_jobs=4)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 24
    assert study.best_value == 0


def test_constraints_and_failures_are_respected():
    def objective(trial):
        x = trial.suggest_float("x", -2, 2)
        if x > 1.5:
            raise ArithmeticError
        return x * x

    study = optuna.create_study(
        sampler=OptunaSampler(seed=0, constraints_func=lambda trial: [0.5 - trial.params["x"]])
    )
    study.optimize(objective, n_trials=25, catch=ArithmeticError)
    assert 0.5 <= study.best_params["x"] < 0.52

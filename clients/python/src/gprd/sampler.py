"""An Optuna sampler that asks the daemon for each trial."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.search_space import intersection_search_space
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

from gprd.client import Client

# A running trial has only the parameters that it has asked for so far, so it keeps its whole suggestion.
SUGGESTION = "gprd:suggestion"
CONSTRAINTS = "constraints"  # Optuna's own name, which Study.best_trial reads.

# Parameters are named with a prefix, so that they cannot clash with the results.
PREFIX = "param "

_suggesting = threading.Lock()


class _Dimension:
    """A distribution as the daemon takes it: choices by their index, and a stepped range by its steps."""

    def __init__(self, distribution: BaseDistribution) -> None:
        self.distribution = distribution
        self.spec: Any
        self.low, self.step = 0.0, 1.0
        if isinstance(distribution, CategoricalDistribution):
            self.spec = [f"choice {index}" for index in range(len(distribution.choices))]
            return
        assert isinstance(distribution, FloatDistribution | IntDistribution)
        if distribution.step is None or distribution.log:
            self.spec = {"min": distribution.low, "max": distribution.high, "log": distribution.log}
            self.spec["integer"] = isinstance(distribution, IntDistribution)
        else:
            self.low, self.step = distribution.low, distribution.step
            self.spec = {"min": 0, "max": round((distribution.high - self.low) / self.step), "integer": True}

    def sent(self, value: Any) -> Any:
        internal = self.distribution.to_internal_repr(value)
        if isinstance(self.spec, list):
            return self.spec[int(internal)]
        return round((internal - self.low) / self.step) if self.spec["integer"] else internal

    def received(self, value: Any) -> Any:
        if isinstance(self.distribution, FloatDistribution | IntDistribution):
            return self.distribution.to_external_repr(
                min(self.low + self.step * value, self.distribution.high)
            )
        return self.distribution.to_external_repr(self.spec.index(value))


def _record(trial: FrozenTrial, dimensions: dict[str, _Dimension]) -> dict[str, Any] | None:
    """None for a trial that lacks some of the dimensions."""
    record = dict(trial.system_attrs.get(SUGGESTION, {}))
    for name, dimension in dimensions.items():
        if trial.distributions.get(name) == dimension.distribution:
            record[PREFIX + name] = dimension.sent(trial.params[name])
        elif name in trial.params or PREFIX + name not in record:
            return None
    record = {PREFIX + name: record[PREFIX + name] for name in dimensions}
    if trial.state == TrialState.COMPLETE and trial.value is not None and math.isfinite(trial.value):
        record["value"] = trial.value
        record |= {
            f"constraint {k}": value for k, value in enumerate(trial.system_attrs.get(CONSTRAINTS, ()))
        }
    elif trial.state.is_finished():
        record["value"] = "failed"
    return record


class OptunaSampler(BaseSampler):
    """Suggests the parameters that all complete trials share; any others are drawn at random.

    Running trials count as pending, and failed or pruned ones steer the search away. A trial is feasible
    when every value of `constraints_func` is at most 0.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        seed: int | None = None,
        constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None,
    ) -> None:
        self._client, self._seed, self._constraints = Client(url), seed or 0, constraints_func
        self._random = RandomSampler(seed)

    def reseed_rng(self) -> None:
        self._random.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        if len(study.directions) > 1:
            raise ValueError("gprd's OptunaSampler takes a study with one objective")
        shared = intersection_search_space(study.get_trials(deepcopy=False))
        return {name: distribution for name, distribution in shared.items() if not distribution.single()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        dimensions = {name: _Dimension(distribution) for name, distribution in search_space.items()}
        with _suggesting:  # So that each thread's suggestion is pending for the next.
            others = [t for t in study.get_trials(deepcopy=False) if t.number != trial.number]
            records = [record for other in others if (record := _record(other, dimensions))]
            limits = {
                name: {"max": 0} for record in records for name in record if name.startswith("constraint ")
            }
            answer = self._client.suggest(
                {PREFIX + name: dimension.spec for name, dimension in dimensions.items()},
                records,
                seed=self._seed + trial.number,
                constraints=limits or None,
                **{"minimize" if study.direction == StudyDirection.MINIMIZE else "maximize": "value"},
            )
            if not answer["suggestions"]:
                return {}
            suggestion = answer["suggestions"][0]
            study._storage.set_trial_system_attr(trial._trial_id, SUGGESTION, suggestion)
        return {name: dimension.received(suggestion[PREFIX + name]) for name, dimension in dimensions.items()}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return self._random.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints and state == TrialState.COMPLETE:
            constraints = [float(value) for value in self._constraints(trial)]
            study._storage.set_trial_system_attr(trial._trial_id, CONSTRAINTS, constraints)

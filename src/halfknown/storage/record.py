"""How the objects of one class are taken apart, checked and put together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from halfknown.storage.container import Malformed
from halfknown.storage.kinds import ABSENT, Kind, Sizes

# Settings that are code, or that belong to one machine, with what is stored in their place.
_LOCAL = {"module": None, "device": "auto", "checkpoint": None, "n_jobs": None}


@dataclass(frozen=True)
class Record:
    """For a class whose constructor takes its fields."""

    cls: type
    fields: dict[str, Kind]
    rule: Callable[[Any], bool] = lambda _: True

    def take_apart(self, whole: Any) -> dict[str, Any]:
        return {name: getattr(whole, name) for name in self.fields if hasattr(whole, name)}

    def put_together(self, values: dict[str, Any]) -> Any:
        if unknown := values.keys() - self.fields.keys():
            raise Malformed(f"{self.cls.__name__} has no field {min(unknown)!r}.")
        sizes: Sizes = {}
        for name, kind in self.fields.items():
            if not kind(values.get(name, ABSENT), sizes):
                raise Malformed(f"{self.cls.__name__}.{name} is not of its kind.")
        whole = self._build(values)
        if not self.rule(whole):
            raise Malformed(f"The fields of {self.cls.__name__} do not agree.")
        return whole

    def _build(self, values: dict[str, Any]) -> Any:
        return self.cls(**values)


class EstimatorRecord(Record):
    """The field "settings" goes to the constructor, and the rest are what `fit` has set."""

    def take_apart(self, whole: Any) -> dict[str, Any]:
        settings = whole.get_params(deep=False)
        if hasattr(settings.get("priors"), "to_dict"):  # a pandas series, whose index matters
            settings["priors"] = settings["priors"].to_dict()
        settings |= {name: usual for name, usual in _LOCAL.items() if name in settings}
        fitted = super().take_apart(whole)
        if hasattr(fitted.get("_network"), "plain"):  # a torch module
            fitted["_network"] = fitted["_network"].plain()
        return {"settings": settings} | fitted

    def _build(self, values: dict[str, Any]) -> Any:
        fitted = dict(values)
        estimator = self.cls(**fitted.pop("settings"))
        vars(estimator).update(fitted)
        return estimator

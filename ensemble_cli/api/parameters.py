"""The estimator's parameters that would fit a stored model again."""

from typing import Any

from ensemble_cli.api.fitting import methods_to_fit
from ensemble_cli.api.table_config import usual_validation, with_effort
from ensemble_cli.config.loading import make_configs
from ensemble_cli.methods.registry import METHODS
from ensemble_cli.model.model import Model


def parameters_of(model: Model) -> dict[str, Any]:
    config = dict(model.about["config"])
    config |= {f"data.{key}": value for key, value in config.pop("data", {}).items()}
    if config["validation"] == usual_validation(config["methods"]):
        del config["validation"]  # so that it follows a change of method
    return {
        **_method_of(config.pop("methods"), model.about["method"]),
        "members": config.pop("members", None),
        "max_members": config.pop("max_members"),
        "random_state": config.pop("seed"),
        "settings": {key: config[key] for key in config.keys() - {"name", "protocol"}},
        "calibrate": bool(model.predictors[0].expected),
    }


def _method_of(methods: list[Any], name: str) -> dict[str, Any]:
    """The parameters that give these `methods`: a name and an effort, unless there are options."""
    effort = methods[-1].get("effort", 1.0) if isinstance(methods[-1], dict) else 1.0
    if name in METHODS:
        plain = {"data": "ozone", "training": "adam"}  # with which every method is valid
        given = plain | {"methods": with_effort(methods_to_fit(name), effort)}
        if methods in ([name], make_configs(given, (), name)[0].resolved()["methods"]):
            return {"method": name, "effort": effort}
    return {"method": methods}

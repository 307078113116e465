"""The figures by which predictions are judged."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    label: str
    classes: bool  # whether it is for classes, or else for numbers
    higher: bool = False  # whether more is better
    form: str = ""  # how it is written, unless its size decides


METRICS = {
    "rmse": Metric("RMSE", classes=False),
    "mae": Metric("MAE", classes=False),
    "mape": Metric("MAPE", classes=False, form=".1%"),
    "r2": Metric("R²", classes=False, higher=True, form=".3f"),
    "log_loss": Metric("log loss", classes=True),
    "accuracy": Metric("accuracy", classes=True, higher=True, form=".3f"),
    "balanced_accuracy": Metric("balanced accuracy", classes=True, higher=True, form=".3f"),
    "auc": Metric("AUC", classes=True, higher=True, form=".3f"),
    "brier": Metric("Brier", classes=True),
}

"""What scikit-learn's callers pass beside X: targets, weights, groups and times."""

from typing import Any

import narwhals.stable.v2 as narwhals
import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from ensemble_cli.datasets.tables import Spelling, frame_table
from ensemble_cli.datasets.tables.roles import read_times
from ensemble_cli.errors import InputError


def as_pandas(table: Any) -> Any:
    """Any library's data frame, or a dict of columns, as pandas'. Anything else as it is."""
    if isinstance(table, pd.DataFrame | np.ndarray):
        return table
    if isinstance(table, dict) and not hasattr(table, "toarray"):  # as a sparse matrix may be
        return pd.DataFrame(table)
    frame = narwhals.from_native(table, eager_only=True, pass_through=True)
    return frame.to_pandas() if isinstance(frame, narwhals.DataFrame) else table


def as_plain(value: Any) -> Any:
    """A parameter with Python's numbers and lists in place of NumPy's, as a search gives them."""
    if isinstance(value, dict):
        return {key: as_plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_plain, value))
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def target_columns(y: Any, rows: int) -> dict[str, np.ndarray]:
    """Each target's values by its name. Only one of several may lack any."""
    if y is None:
        raise InputError("The estimator requires y to be passed, but the target y is None.")
    if hasattr(y, "toarray"):
        raise InputError("The target is sparse. Give a dense array.")
    name, array = getattr(y, "name", None), np.asarray(y)
    if array.ndim not in (1, 2) or len(array) != rows or not array.size:
        raise InputError(
            f"The target has shape {array.shape}. Give a value for each of {rows} rows."
        )
    if array.ndim == 2 and array.shape[1] > 1:
        if not isinstance(y, pd.DataFrame):
            return {f"y{index}": values for index, values in enumerate(array.T)}
        if y.columns.has_duplicates:
            raise InputError("Two targets have the same name. Rename or remove one.")
        return {str(name): values.to_numpy() for name, values in y.items()}
    values = column_or_1d(array, warn=True)
    if (missing := pd.isna(values)).any():
        raise InputError(
            f"The target is NaN in row {missing.argmax()}. Correct or remove that row."
        )
    name = y.columns[0] if isinstance(y, pd.DataFrame) else name
    return {name if isinstance(name, str) else "target": values}


def row_weights(weights: Any, rows: int) -> np.ndarray:
    values = np.asarray(weights)
    values = np.where(pd.isna(values), np.nan, values).astype(float)
    if values.shape not in ((), (rows,)):
        raise InputError(
            f"sample_weight has shape {values.shape}. Give one for each of {rows} rows."
        )
    values = np.broadcast_to(values, rows)
    if (wrong := ~((values >= 0) & (values < np.inf))).any():
        raise InputError(
            f"sample_weight is {values[wrong][0]:g} in row {wrong.argmax()}. A weight must be "
            "there, finite and not negative; 0 leaves the row out."
        )
    return values


def row_codes(name: str, labels: Any, rows: int) -> np.ndarray:
    codes = pd.factorize(pd.Series(np.ravel(labels)), sort=True)[0]
    if len(codes) != rows or (codes < 0).any():
        raise InputError(f"{name} needs one value for each row, and none missing.")
    return codes


def in_time(times: Any, spelling: Spelling) -> Any:
    """`times` as something that sorts by time, which text does not."""
    series = pd.Series(np.ravel(times) if np.ndim(times) != 1 else times)
    if isinstance(times, pd.DataFrame) and times.shape[1] == 1:
        series = times.iloc[:, 0]
    if isinstance(series.dtype, pd.CategoricalDtype):
        if series.cat.ordered:
            return series.cat.codes.where(series.notna())
        series = series.astype(object)
    if pd.api.types.infer_dtype(series) in ("string", "mixed", "mixed-integer"):
        return read_times(frame_table(series.to_frame("times"), spelling), 0)
    return series

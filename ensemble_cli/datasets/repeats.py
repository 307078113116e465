"""Whether rows with the same inputs must stay on one side of every split.

They must if new rows will bring new inputs: five measurements of one sample are one case. They
must not if new rows will mostly repeat these inputs, as in a factorial design or a table of
categories, because then the other measurements are just what a model should learn from.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from ensemble_cli.datasets.dataset import Dataset
from ensemble_cli.datasets.groups import Groups

Copies = Literal["auto", "inputs", "together", "apart"]
FEW_LEVELS = 12
UNEVEN = 4
"""The typical row's repeats over the typical input's. Random numbers of replicates give about 2."""


def repeat_groups(dataset: Dataset, copies: Copies, folds: int) -> Groups:
    """The rows that stay together, with a note if the table repeats any inputs."""
    rows = len(dataset.target)
    alone = Groups(np.arange(rows))
    if copies == "apart" or (same_inputs := _identical(dataset.inputs)).count == rows:
        return alone
    repeats = f"{rows - same_inputs.count:,} of {rows:,} rows repeat the inputs of another"
    exact = _identical(np.column_stack([same_inputs.ids, dataset.target]))
    duplicates = (
        f"{rows - exact.count:,} rows are duplicates; copies stay on one side of every split."
    )
    duplicates *= exact.count < rows
    if copies == "together":
        return replace(exact, note=duplicates)
    popular = copies == "auto" and _few_are_popular(dataset, same_inputs)
    if popular or (
        copies == "auto" and (same_inputs.count < folds or _fill_their_grid(dataset, same_inputs))
    ):
        note = (
            f"{repeats}, as new rows mostly will, so they may fall on both sides of a split. For "
            "the error on new inputs, set protocol.copies to inputs."
        )
        pasted = np.bincount(np.bincount(exact.ids)).argmax() > 1  # the commonest count of copies
        few = max(FEW_LEVELS, rows / same_inputs.count, exact.count / 2 * (popular and not pasted))
        if len(np.unique(dataset.target)) <= few:
            return replace(alone, note=note)  # so few values coincide by chance
        return replace(exact, note=f"{note} {duplicates}".strip())
    if exact.count == same_inputs.count:
        return replace(exact, note=duplicates)
    note = (
        f"{repeats}. They stay together, on one side of every split, so the error is that on new "
        "inputs. If new rows will repeat these, set protocol.copies to apart."
    )
    return replace(same_inputs, note=note)


def _identical(cells: np.ndarray) -> Groups:
    cells = np.add(cells, 0.0, order="C")  # one 0,
    cells[np.isnan(cells)] = np.inf  # and one NaN
    mixers = np.random.default_rng(0).integers(1 << 62, size=cells.shape[1]) * 2 + 1
    if np.diff(np.sort(cells.view(np.int64) @ mixers)).all():  # far quicker than sorting rows
        return Groups(np.arange(len(cells)))
    whole_rows = cells.view(f"V{cells.shape[1] * cells.itemsize}")[:, 0]
    _, first, inverse = np.unique(whole_rows, return_index=True, return_inverse=True)
    return Groups.of(first[inverse])


def _levels(dataset: Dataset, same_inputs: Groups) -> Iterator[tuple[np.ndarray, bool]]:
    """For each column, its value's rank in each distinct row, and whether it holds labels."""
    distinct = dataset.inputs[np.unique(same_inputs.ids, return_index=True)[1]]
    for cells, column in zip(distinct.T, dataset.columns, strict=True):
        yield np.unique(cells, return_inverse=True)[1], column.kind in ("category", "yes/no")


def _few_are_popular(dataset: Dataset, same_inputs: Groups) -> bool:
    """Whether a few inputs have most rows, as goods do in sales, and no column is a measurement.

    A measurement has nearly a value for each distinct row.
    """
    sizes = np.bincount(same_inputs.ids)
    return bool(np.median(sizes[same_inputs.ids]) >= UNEVEN * np.median(sizes)) and all(
        is_label or 2 * own.max() < len(sizes) for own, is_label in _levels(dataset, same_inputs)
    )


def _fill_their_grid(dataset: Dataset, same_inputs: Groups) -> bool:
    """Whether most rows are repeats, and most rows made up of the columns' values would be."""
    sizes = np.bincount(same_inputs.ids)
    if 2 * (sizes == 1).sum() > sizes.sum():
        return False
    chances, labelled, varied = np.ones(len(sizes)), list[np.ndarray](), list[bool]()
    for own, is_label in sorted(_levels(dataset, same_inputs), key=lambda each: -each[0].max()):
        discrete = is_label or own.max() < FEW_LEVELS
        # A town's country, or a brand's rating, is no further choice.
        if not own.max() or (discrete and any(_decides(other, own) for other in labelled)):
            continue
        chances *= np.bincount(own, sizes)[own] / sizes.sum()
        if chances.sum() < 0.5:
            return False
        labelled += [own] * is_label
        varied.append(discrete)
    return varied != [False]  # a lone measurement fills its own grid, whatever its values


def _decides(labels: np.ndarray, other: np.ndarray) -> bool:
    return len(np.unique(labels * (other.max() + 1) + other)) == labels.max() + 1

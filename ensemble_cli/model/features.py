"""Learning the preprocessing from training rows: each column's features, and their scaling."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ensemble_cli.datasets.dataset import Column, Dataset
from ensemble_cli.datasets.groups import Groups
from ensemble_cli.model.label_effects import (
    Background,
    additive_terms,
    cross_fitted_effects,
    targets_differ,
)
from ensemble_cli.model.likelihoods import Likelihood
from ensemble_cli.model.numbered import numbered_labels
from ensemble_cli.model.preprocessing import Form, Preprocessing, apply_forms
from ensemble_cli.model.scaling import Scale, median, scaling

MAX_INDICATORS = 100
"""A column with more labels gets their effects on the target, and indicators for common ones."""
TABLE_INDICATORS = 1000
"""That limit is halved until a whole table has no more indicators than this."""
MOST_CLASSES = 10
YEAR = 365.2425


@dataclass(frozen=True, eq=False)
class Feature:
    source: int
    form: Form
    argument: float = 0.0
    blank: float = np.nan  # the cell that stands in for a missing one; with NaN, the feature is 0
    table: np.ndarray | None = None  # (label,), for a lookup
    keys: np.ndarray | None = None  # (label,), if those are numbers


def learn_preprocessing(
    rows: Dataset,
    groups: Groups,
    rng: np.random.Generator,
    scale: Scale = "standard",
    find_labels: bool = False,
) -> tuple[Preprocessing, np.ndarray]:
    """The preprocessing, and the training rows' own inputs (row, feature).

    Those differ from what it would give them: a row's label effect comes from other rows. To
    `find_labels` is to give a number that acts as a label the features of a category too.
    """
    most = _most_labels(_label_counts(rows))
    spellings = _without_idle_case(rows, most)
    features, labels = list[Feature](), {}
    for index, column in enumerate(rows.columns):
        cells = _respelt(rows.inputs[:, index], spellings.get(index))
        features += _features(index, column, cells, most, spellings.get(index), rows.weights)
        if column.kind == "category":
            labels[index] = cells
    values = _values(features, rows.inputs)
    numbered = numbered_labels(rows, values, _numeric_targets(rows), groups) if find_labels else []
    keys = {index: np.unique(_present(rows.inputs[:, index])) for index in numbered}
    labels |= {index: _places(rows.inputs[:, index], own) for index, own in keys.items()}
    crowded = {i: cells for i, cells in labels.items() if _is_crowded(_counts(cells), most)}
    if own := [Feature(i, Form.EQUALS, key) for i in keys if i not in crowded for key in keys[i]]:
        features, values = features + own, np.c_[values, _values(own, rows.inputs)]
    plain = len(features)
    if crowded:
        effects, held_out = _effects(rows, crowded, spellings, keys, values, groups, rng)
        features, values = features + effects, np.column_stack([values, *held_out])

    source, form, argument, fill, lookups = _arrays(features)
    for index, cells in labels.items():
        if not np.isnan(cells).any():  # then a blank is each label, by its share
            its = np.flatnonzero(source[:plain] == index)
            fill[its] = np.average(values[:, its], axis=0, weights=rows.row_weights)
    shift, spread = np.array([scaling(each, scale, rows.weights) for each in values.T]).T
    if scale == "standard":  # dividing a rare indicator by its deviation would make it huge
        spread[(form != Form.VALUE) & (np.arange(len(form)) < plain) & (spread > 0)] = 1
    factor = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 0)
    learnt = Preprocessing(source, form, argument, fill, shift, factor, lookups)
    return learnt, learnt.scaled(values).astype(np.float32, order="C")


def scaled_as_target(likelihood: Likelihood, columns: int) -> Preprocessing:
    """For columns that are predictions of the target. Probabilities stay as they are."""
    shift, spread = getattr(likelihood, "shift", 0.0), getattr(likelihood, "spread", 1.0)
    zeros = np.zeros(columns)
    return Preprocessing(
        np.arange(columns), zeros + Form.VALUE, zeros, zeros, zeros + shift, zeros + 1 / spread
    )


def _numeric_targets(rows: Dataset) -> list[np.ndarray]:
    """What a label can have an effect on: the target, or an indicator of each common class."""
    if not rows.classes:
        return [rows.target]
    commonest = np.argsort(-np.bincount(rows.target.astype(int)), kind="stable")
    return [
        1.0 * (rows.target == each)
        for each in commonest[: MOST_CLASSES if len(rows.classes) > 2 else 1]
    ]


def width(dataset: Dataset) -> int:
    """About how many inputs a network gets, counting a category's indicators."""
    counts = _label_counts(dataset)
    most = _most_labels(counts)
    inputs = sum(len(_indicated(each, most)) + _is_crowded(each, most) for each in counts)
    return inputs + len(dataset.columns) - len(counts)


def _features(
    index: int,
    column: Column,
    cells: np.ndarray,
    most: int,
    spellings: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Iterator[Feature]:
    present = _present(cells)
    gaps = 0 < len(present) < len(cells)
    # A tick or a blank: any other value is no tick either.
    ticks = gaps and present.min() == present.max()
    if not len(present):
        yield Feature(index, Form.VALUE)
    elif column.kind == "category":
        for code in _indicated(_counts(cells), most):
            if spellings is not None and (spellings == code).sum() > 1:
                yield Feature(index, Form.LOOKUP, table=spellings == code)
            else:
                yield Feature(index, Form.EQUALS, code)
    elif ticks:
        yield Feature(index, Form.EQUALS, present[0])
    else:
        middle = median(present, None if weights is None else weights[~np.isnan(cells)])
        yield Feature(index, Form.VALUE, blank=middle)
    if gaps and not ticks:
        yield Feature(index, Form.MISSING)
    if column.kind == "time" and len(present) and not ticks:
        yield from (Feature(index, form, 1.0, middle) for form in (Form.SINE, Form.COSINE))
    if column.kind == "date" and len(present) and not ticks:
        span, weekdays = np.ptp(present), np.unique(np.floor(present) % 7)
        if span >= 14 and len(weekdays) > 1:
            yield from (Feature(index, Form.WEEKDAY, day, middle) for day in weekdays)
        for period, useful in ((YEAR, span >= 0.9 * YEAR), (1.0, np.ptp(present % 1) > 0)):
            if useful:
                yield from (Feature(index, f, period, middle) for f in (Form.SINE, Form.COSINE))


def _effects(
    rows: Dataset,
    crowded: dict[int, np.ndarray],
    spellings: dict[int, np.ndarray],
    keys: dict[int, np.ndarray],
    others: np.ndarray,
    groups: Groups,
    rng: np.random.Generator,
) -> tuple[list[Feature], list[np.ndarray]]:
    """The features for these columns' label effects, and each one's cross-fitted values (row,)."""
    codes = np.nan_to_num(list(crowded.values()), nan=-1).astype(int)
    features, values = list[Feature](), list[np.ndarray]()
    for target in _numeric_targets(rows):
        tables, held_out = cross_fitted_effects(codes, others, target, rows.weights, groups, rng)
        values += list(held_out)
        for index, table in zip(crowded, tables, strict=True):
            if index in keys:
                features.append(Feature(index, Form.KEYED, table=table, keys=keys[index]))
            else:
                table = np.pad(table, (0, len(rows.columns[index].categories) - len(table)))
                features.append(Feature(index, Form.LOOKUP, table=table[spellings.get(index, ...)]))
    return features, values


def _present(cells: np.ndarray) -> np.ndarray:
    return cells[~np.isnan(cells)]


def _places(cells: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Numbers as the cells of a category."""
    return np.where(np.isnan(cells), np.nan, np.searchsorted(keys, cells))


def _counts(cells: np.ndarray) -> np.ndarray:
    return np.bincount(_present(cells).astype(int))


def _label_counts(rows: Dataset) -> list[np.ndarray]:
    columns = zip(rows.columns, rows.inputs.T, strict=True)
    return [_counts(cells) for column, cells in columns if column.kind == "category"]


def _most_labels(counts: list[np.ndarray]) -> int:
    """How many labels a column of this table may have, for each to get an indicator."""
    most = MAX_INDICATORS
    while most > 3 and sum(len(_indicated(each, most)) for each in counts) > TABLE_INDICATORS:
        most //= 2
    return most


def _is_crowded(counts: np.ndarray, most: int) -> bool:
    return int(np.count_nonzero(counts)) > most


def _indicated(counts: np.ndarray, most: int) -> np.ndarray:
    """The labels that get an indicator: in a crowded column, fewer than half of `most`."""
    return np.flatnonzero(counts > _is_crowded(counts, most) * 2 / most * counts.sum())


def _without_idle_case(rows: Dataset, most: int) -> dict[int, np.ndarray]:
    """For a column with labels that differ only in case, the label that each is taken for."""
    alike: dict[int, list[list[int]]] = {}
    for index, column in enumerate(rows.columns):
        by_case = defaultdict(list)
        for code, label in enumerate(column.categories):
            by_case[label.casefold()].append(code)
        if len(by_case) < len(column.categories):
            alike[index] = [codes for codes in by_case.values() if len(codes) > 1]
    if not alike:
        return {}
    others = [
        feature
        for index, column in enumerate(rows.columns)
        if index not in alike
        for feature in _features(index, column, rows.inputs[:, index], most)
    ]
    values, spellings = _values(others, rows.inputs), {}
    unexplained = [
        Background.on(additive_terms(values, target)).unexplained(target)
        for target in _numeric_targets(rows)
    ]
    for index, families in alike.items():
        spellings[index] = np.arange(len(rows.columns[index].categories))
        codes = np.nan_to_num(rows.inputs[:, index], nan=-1).astype(int)
        differ = np.any(
            [list(targets_differ(codes, each, families)) for each in unexplained], axis=0
        )
        for family in compress(families, ~differ):
            spellings[index][family] = family[0]
    return spellings


def _respelt(cells: np.ndarray, spellings: np.ndarray | None) -> np.ndarray:
    if spellings is None:
        return cells
    return np.append(spellings, np.nan)[np.nan_to_num(cells, nan=-1).astype(int)]


def _arrays(features: list[Feature]) -> tuple[np.ndarray, ...]:
    """`source`, `form`, `argument`, `fill` and `tables`, as `Preprocessing` holds them."""
    source = np.array([feature.source for feature in features], int)
    form = np.array([feature.form for feature in features], int)
    argument = np.array([feature.argument for feature in features], float)
    lookups: list[tuple[np.ndarray, float]] = []  # each with what it is padded with
    for number, feature in enumerate(features):
        if feature.table is not None:
            argument[number] = len(lookups)
            lookups.append((feature.table, 0))
        if feature.keys is not None:
            lookups.append((feature.keys, np.inf))
    tables = np.empty((len(lookups), max((len(table) for table, _ in lookups), default=0) + 1))
    for line, (table, padding) in zip(tables, lookups, strict=True):
        line[: len(table)], line[len(table) :] = table, padding
    blanks = np.array([[feature.blank for feature in features]], float)
    fill = np.nan_to_num(apply_forms(blanks, form, argument, tables)[0])
    return source, form, argument, fill, tables


def _values(features: list[Feature], inputs: np.ndarray) -> np.ndarray:
    source, form, argument, fill, tables = _arrays(features)
    return apply_forms(inputs[:, source], form, argument, tables, fill)

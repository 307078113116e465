"""A model as an ONNX graph, from cells (row, column) to predictions, in double precision."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from ensemble_cli import __version__
from ensemble_cli.datasets.dataset import Column
from ensemble_cli.model.model import Model, Predictor
from ensemble_cli.model.preprocessing import LARGEST, Form, Preprocessing

OPSET, IR_VERSION = 17, 8
PRODUCER = "ensemble"


class Graph:
    """`graph.Add(a, b)` adds a node and returns its output's name. Arrays become constants."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def __getattr__(self, operator: str) -> Callable[..., Any]:
        def add(*inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
            given = [self._name(value) for value in inputs]
            names = [f"{operator}{len(self.nodes)}_{n}" for n in range(outputs)]
            self.nodes.append(helper.make_node(operator, given, names, **attributes))
            return names[0]

        return add

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype({"f": float, "i": np.int64, "b": bool, "U": object}[array.dtype.kind])
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def number(self, condition: str) -> str:
        return self.Cast(condition, to=TensorProto.DOUBLE)

    def whole(self, values: str) -> str:
        return self.Cast(values, to=TensorProto.INT64)

    def missing(self, values: str) -> str:
        return self.IsNaN(self.Cast(values, to=TensorProto.FLOAT))

    def looked_up(self, cells: str, keys: np.ndarray, values: np.ndarray) -> str:
        """For cells (row, column), the value under that key, or 0. Both are (column, entry).

        A binary search, since ONNX has none. Each column's keys must be sorted.
        """
        size = 1 << keys.shape[1].bit_length()
        room = [(0, 0), (0, size - keys.shape[1])]
        sought = self._name(np.pad(keys, room, constant_values=np.inf).ravel())
        place: Any = np.arange(len(keys)) * size
        while size := size // 2:
            further = self.Add(place, size)
            place = self.Where(
                self.LessOrEqual(self.Gather(sought, further), cells), further, place
            )
        found = self.Equal(self.Gather(sought, place), cells)
        return self.Where(found, self.Gather(np.pad(values, room).ravel(), place), 0.0)

    def logistic(self, z: str) -> str:
        return self.Add(self.Mul(self.Tanh(self.Mul(z, 0.5)), 0.5), 0.5)


def to_onnx(model: Model, level: float | None = None) -> bytes:
    """With a `level`, it also gives the bounds of that interval, or that set of classes."""
    graph, outputs = Graph(), []
    cells = _without_codes(graph, model.columns, "inputs")
    for predictor in model.predictors:
        for name, value, kind, shape in _outputs(graph, predictor, model.columns, cells, level):
            name = model.named(name, predictor)
            graph.nodes.append(helper.make_node("Identity", [value], [name]))
            outputs.append(helper.make_tensor_value_info(name, kind, ["row", *shape]))
    inputs = helper.make_tensor_value_info(
        "inputs", TensorProto.DOUBLE, ["row", len(model.columns)]
    )
    exported = helper.make_model(
        helper.make_graph(graph.nodes, "ensemble", [inputs], outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name=PRODUCER,
        producer_version=__version__,
    )
    described = ("name", "kind", "categories", "codes")
    metadata = {
        "columns": json.dumps([{key: getattr(c, key) for key in described} for c in model.columns]),
        "target": ", ".join(each.target for each in model.predictors),
        "classes": json.dumps({each.target: each.classes for each in model.predictors}),
    }
    helper.set_model_props(exported, metadata | ({"interval": str(level)} if level else {}))
    onnx.checker.check_model(exported)
    return exported.SerializeToString()


def _outputs(
    g: Graph, predictor: Predictor, columns: Sequence[Column], cells: str, level: float | None
) -> Iterator[tuple[str, str, int, list[int]]]:
    """Each output's name, value, type and shape beyond the rows."""
    ensemble, uncertainty, classes = predictor.ensemble, predictor.uncertainty, predictor.classes
    inputs = _encode(g, predictor.preprocessing, cells)
    each = ensemble.onnx_each(g, inputs)
    mixed = ensemble.onnx_mix(g, each)
    if classes:
        labels = g.Gather(classes, g.ArgMax(mixed, axis=1, keepdims=0))
        yield "prediction", labels, TensorProto.STRING, []
        yield "probabilities", mixed, TensorProto.DOUBLE, [len(classes)]
        if level is not None:
            least = g.Min(g.ReduceMax(mixed, axes=[1]), uncertainty.least_probability(level))
            yield "set", g.GreaterOrEqual(mixed, least), TensorProto.BOOL, [len(classes)]
        return
    yield "prediction", g.Squeeze(mixed, [1]), TensorProto.DOUBLE, []
    if level is not None:
        z, spread = uncertainty.z_bounds(level), uncertainty.spread
        offsets = g.Mul(spread.onnx(g, columns, cells, inputs, each, mixed), z) if spread else z
        bounds = ensemble.likelihood.onnx_finish(g, g.Add(mixed, offsets))
        for side, name in enumerate(("lower", "upper")):
            yield name, g.Gather(bounds, side, axis=1), TensorProto.DOUBLE, []


def is_export(path: Path) -> bool:
    try:
        return onnx.load_model_from_string(path.read_bytes()).producer_name == PRODUCER
    except DecodeError:
        return False


def _without_codes(g: Graph, columns: Sequence[Column], cells: str) -> str:
    for values in zip_longest(*(column.as_missing for column in columns), fillvalue=np.nan):
        cells = g.Where(g.Equal(cells, values), np.nan, cells)
    return cells


def _encode(g: Graph, learnt: Preprocessing, inputs: str) -> str:
    x = values = g.Gather(inputs, learnt.source, axis=1)
    a = learnt.argument

    missing = g.missing(x)

    def lookup() -> str:
        last = learnt.tables.shape[1] - 1.0
        code = g.Where(g.And(g.GreaterOrEqual(x, 0.0), g.Less(x, last)), x, last)
        starts = np.where(learnt.form == Form.LOOKUP, a * (last + 1), 0)
        return g.Gather(learnt.tables.ravel(), g.whole(g.Add(code, starts)))

    def keyed() -> str:
        chosen = learnt.form == Form.KEYED
        own, firsts = g.Gather(x, np.flatnonzero(chosen), axis=1), a[chosen].astype(int)
        found = g.looked_up(own, learnt.tables[firsts + 1], learnt.tables[firsts])
        return g.Gather(found, np.cumsum(chosen) - 1, axis=1)

    def angle() -> str:
        return g.Mul(x, 2 * np.pi / np.where(a > 0, a, 1))

    def weekday() -> str:
        day = g.Floor(x)
        return g.Sub(day, g.Mul(g.Floor(g.Div(g.Add(day, 0.5), 7.0)), 7.0))

    formulas = {
        Form.EQUALS: lambda: g.number(g.Equal(x, a)),
        Form.WEEKDAY: lambda: g.number(g.Equal(weekday(), a)),
        Form.SINE: lambda: g.Sin(angle()),
        Form.COSINE: lambda: g.Sin(g.Add(angle(), np.pi / 2)),
        Form.LOOKUP: lookup,
        Form.KEYED: keyed,
    }
    for form, formula in formulas.items():
        if (chosen := learnt.form == form).any():
            values = g.Where(chosen, formula(), values)
    flag = learnt.form == Form.MISSING
    values = g.Where(missing, np.where(flag, 1.0, learnt.fill), g.Where(flag, 0.0, values))
    return g.Clip(g.Mul(g.Sub(values, learnt.shift), learnt.scale), -LARGEST, LARGEST)

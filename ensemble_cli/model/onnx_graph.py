"""A model as an ONNX graph, from cells (row, column) to predictions (row,), in double precision."""

import json
from collections.abc import Callable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from ensemble_cli import __version__
from ensemble_cli.datasets.dataset import Column
from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.members.network import Network
from ensemble_cli.model.model import Model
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
        array = array.astype({"f": np.float64, "i": np.int64, "b": np.bool_}[array.dtype.kind])
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def number(self, condition: str) -> str:
        return self.Cast(condition, to=TensorProto.DOUBLE)

    def logistic(self, z: str) -> str:
        return self.Add(self.Mul(self.Tanh(self.Mul(z, 0.5)), 0.5), 0.5)


# Composed of operators that ONNX Runtime has in double precision.
ACTIVATIONS: dict[str, Callable[[Graph, str], str]] = {
    "tanh": lambda g, z: g.Tanh(z),
    "logistic": lambda g, z: g.logistic(z),
    "relu": lambda g, z: g.Max(z, 0.0),
    "silu": lambda g, z: g.Mul(z, g.logistic(z)),
    "elu": lambda g, z: g.Add(g.Max(z, 0.0), g.Sub(g.Exp(g.Min(z, 0.0)), 1.0)),
}


def to_onnx(model: Model) -> bytes:
    graph, learnt = Graph(), model.preprocessing
    cells = _without_codes(graph, model.columns, "inputs")
    outputs = _combine(graph, model.ensemble, _encode(graph, learnt, cells))
    outputs = graph.Add(graph.Mul(outputs, float(learnt.target_spread)), float(learnt.target_shift))
    graph.Clip(outputs, float(learnt.target_low), float(learnt.target_high))
    graph.nodes[-1].output[0] = "prediction"
    body = helper.make_graph(
        graph.nodes,
        "ensemble",
        [helper.make_tensor_value_info("inputs", TensorProto.DOUBLE, ["row", len(model.columns)])],
        [helper.make_tensor_value_info("prediction", TensorProto.DOUBLE, ["row"])],
        graph.constants,
    )
    exported = helper.make_model(
        body,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name=PRODUCER,
        producer_version=__version__,
    )
    described = ("name", "kind", "categories", "codes")
    columns = json.dumps([{key: getattr(c, key) for key in described} for c in model.columns])
    helper.set_model_props(exported, {"columns": columns, "target": model.about["target"]})
    onnx.checker.check_model(exported)
    return exported.SerializeToString()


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

    missing = g.IsNaN(g.Cast(x, to=TensorProto.FLOAT))

    def lookup() -> str:
        last = learnt.tables.shape[1] - 1.0
        code = g.Where(g.And(g.GreaterOrEqual(x, 0.0), g.Less(x, last)), x, last)
        starts = np.where(learnt.form == Form.LOOKUP, a * (last + 1), 0)
        return g.Gather(learnt.tables.ravel(), g.Cast(g.Add(code, starts), to=TensorProto.INT64))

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
    }
    for form, formula in formulas.items():
        if (chosen := learnt.form == form).any():
            values = g.Where(chosen, formula(), values)
    flag = learnt.form == Form.MISSING
    values = g.Where(missing, np.where(flag, 1.0, learnt.fill), g.Where(flag, 0.0, values))
    return g.Clip(g.Mul(g.Sub(values, learnt.shift), learnt.scale), -LARGEST, LARGEST)


def _forward(g: Graph, network: Network, values: str) -> str:
    if ramps := network.ramps:
        values = g.Mul(g.Sub(g.Gather(values, ramps.source, axis=1), ramps.centre), ramps.slope)
        values = g.Mul(g.Clip(values, -1.0, 1.0), ramps.height)
    for depth, (matrix, bias) in enumerate(network.shape.split(network.weights)):
        values = ACTIVATIONS[network.shape.activation](g, values) if depth else values
        values = g.Add(g.MatMul(values, matrix.T), bias.T)
    return values


def _combine(g: Graph, ensemble: Ensemble, inputs: str) -> str:
    each = g.Concat(*(_forward(g, member, inputs) for member in ensemble.members), axis=1)
    if ensemble.combiner == "mean":
        return g.ReduceSum(g.Mul(each, ensemble.weights), [1], keepdims=0)
    ordered = g.TopK(each, [len(ensemble.members)], axis=1, largest=0, outputs=2)
    weights = g.Gather(ensemble.weights, g.nodes[-1].output[1])
    below = g.Cast(g.Less(g.CumSum(weights, 1), 0.5), to=TensorProto.INT64)
    return g.Squeeze(g.GatherElements(ordered, g.ReduceSum(below, [1]), axis=1), [1])

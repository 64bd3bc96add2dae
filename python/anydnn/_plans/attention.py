import ctypes
import math

from .. import _model
from .._layout import REALS, Layout
from .._library import Error, Handle
from .._primitives import DST, INFERENCE, KEY_LENGTHS, KEYS, MASK, SRC, VALUES, Primitive, Size
from .._problem import Convert, Plan, Problem

ALL_KEYS = -1
OPERANDS = "queries", "keys", "values"


def _in_f64(problem: Problem, result: Layout, is_causal: bool, scale: float) -> Plan:
    """The primitive has no f64, so this is a model."""
    model, tensors = _model.Model(problem.card, "model"), []
    f64, s32 = _model.F64, _model.S32
    for name in (*OPERANDS, "mask", "key_lengths"):
        if given := problem.layouts.get(name):
            type_, port_type, width = (
                ("int32", s32, 4) if name == "key_lengths" else ("float64", f64, 8)
            )
            if given.type != type_ or not given.is_dense:
                raise problem.copy(name, type_)
            model.add_input(name, port_type)
            tensors.append((list(given.shape), width * math.prod(given.shape)))
    batch, _, count, _ = problem.layouts["keys"].shape

    def constant(name: str, type_: int, shape: list[int], elements: object) -> _model.Port:
        model.add_constant(name, type_, shape, elements)
        return name, type_

    def node(operator: str, *inputs: _model.Port, **attributes: _model.Attribute) -> _model.Port:
        model.add_node(_model.create_node(operator, inputs, [(operator, inputs[0][1])], attributes))
        return operator, inputs[0][1]

    mask = absent = "", f64
    if "mask" in problem.layouts:
        mask = node(
            "Expand", ("mask", f64), constant("row", _model.S64, [1], (ctypes.c_int64 * 1)(count))
        )
    # With lengths, ONNX too puts the last query at the last key.
    lengths = constant("all", s32, [batch], (ctypes.c_int32 * batch)(*[count] * batch))
    if "key_lengths" in problem.layouts:
        lengths = node("Min", node("Relu", ("key_lengths", s32)), lengths)
    # An attribute would round the scale to f32.
    scaled = node("Mul", ("queries", f64), constant("scale", f64, [], (ctypes.c_double * 1)(scale)))
    operands = scaled, ("keys", f64), ("values", f64), mask, absent, absent, lengths
    model.add_output(node("Attention", *operands, is_causal=int(is_causal), scale=1.0)[0])
    tensors.append((list(result.shape), 8 * math.prod(result.shape)))
    arguments = _model.Arguments(problem.card, tensors, len(tensors) - 1)

    def run(stream: Handle, addresses: list[int]) -> None:
        arguments.point_at(addresses)
        model.run(stream, arguments)

    return Plan(run, result if result.is_dense else Layout(result.type, result.shape))


def plan_attention(problem: Problem, is_causal: bool, scale: float | None) -> Plan:
    q, k, v = operands = [problem.array(name) for name in OPERANDS]
    for name, operand in zip(OPERANDS, operands, strict=True):
        if len(operand.shape) != 4:
            raise Error(f"{name} is {operand.shape}, not (batch, heads, length, size)")
    if mask := problem.layouts.get("mask"):
        if mask.type == "bool":
            raise Convert("mask", lambda library, array: library.additive(array))
        if mask.type == "float64" != q.type:
            raise problem.copy("mask", "float32")
        mask = problem.array("mask", (*REALS, "bool")).with_rank(4)
    if lengths := problem.layouts.get("key_lengths"):
        if lengths.shape != q.shape[:1]:
            raise Error(f"key_lengths is {lengths.shape}, and the batch is {q.shape[0]}")
        if "int" in lengths.type and lengths.type != "int32":
            raise problem.copy("key_lengths", "int32")
        lengths = problem.array("key_lengths", ("int32", "int64"), dense=True)
    result = problem.result(q.type, (*q.shape[:-1], v.shape[-1]))
    scale = max(q.shape[-1], 1) ** -0.5 if scale is None else scale
    if q.type == "float64":
        return _in_f64(problem, result, is_causal, scale)

    layouts = {SRC: q, KEYS: k, VALUES: v, MASK: mask, KEY_LENGTHS: lengths, DST: result}
    reach = Size(ALL_KEYS), Size(0 if is_causal else ALL_KEYS)
    parameters = INFERENCE, *layouts.values(), scale, *reach
    function = "anydnn_attention_forward_primitive_desc_create"
    return Plan(Primitive(problem.card, function, parameters, layouts), result)

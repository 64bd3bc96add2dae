from .._library import Error
from .._primitives import (
    DST,
    INFERENCE,
    MEAN,
    SCALE,
    SHIFT,
    SRC,
    TYPES,
    VARIANCE,
    Primitive,
    Size,
    attributes,
)
from .._problem import Plan, Problem

SOFTMAX, LOG_SOFTMAX = 0x30000, 0x30001
USE_SCALE, USE_SHIFT = 0x2, 0x4
FLAGS = {"layer": 0, "group": 0, "batch": 0x1, "rms": 0x20}
VECTORS = {"mean": MEAN, "variance": VARIANCE, "scale": SCALE, "shift": SHIFT}


def plan_softmax(problem: Problem, axis: object, is_log: bool) -> Plan:
    x = problem.real("x")
    rank = len(x.shape)
    if not isinstance(axis, int) or not -rank <= axis < rank:
        raise Error(f"x is {x.shape}, and has no axis {axis!r}")
    result = problem.result(x.type, x.shape)
    parameters = INFERENCE, LOG_SOFTMAX if is_log else SOFTMAX, x, result, axis % rank
    function = "dnnl_softmax_forward_primitive_desc_create"
    return Plan(Primitive(problem.card, function, parameters, {SRC: x, DST: result}), result)


def plan_norm(
    problem: Problem, kind: str, epsilon: float, activation: str | None, groups: object = 1
) -> Plan:
    x, is_by_row = problem.real("x"), kind in ("layer", "rms")
    if not is_by_row and len(x.shape) < 2:
        raise Error(f"x is {x.shape}, not (batch, channels, ...)")
    if not isinstance(groups, int):
        raise Error(f"groups is {groups!r}, not a number")
    types = {problem.layouts[name].type for name in VECTORS if name in problem.layouts}
    if kind == "batch" and not {"mean", "variance"} <= problem.layouts.keys():
        raise Error("mean and variance must be given")
    # A layer norm's vectors may share any real type. The others' are f32.
    type_ = types.pop() if is_by_row and len(types) == 1 else "float32"
    type_ = type_ if "float" in type_ and type_ in TYPES else "float32"
    length = x.shape[-1 if is_by_row else 1]
    vectors = {key: problem.vector(name, length, type_) for name, key in VECTORS.items()}
    flags = FLAGS[kind] | USE_SCALE * bool(vectors[SCALE]) | USE_SHIFT * bool(vectors[SHIFT])
    result = problem.result(x.type, x.shape)

    function = f"dnnl_{kind}_normalization_forward_primitive_desc_create"
    own: tuple[object, ...] = (Size(groups),) if kind == "group" else ()
    if is_by_row:
        function = "dnnl_layer_normalization_forward_primitive_desc_create_v2"
        own = None, TYPES[type_]
    parameters = INFERENCE, x, result, *own, epsilon, flags
    layouts = {SRC: x, **vectors, DST: result}
    primitive = Primitive(problem.card, function, parameters, layouts, attributes(activation))
    return Plan(primitive, result)

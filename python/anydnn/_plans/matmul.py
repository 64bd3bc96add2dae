from .._layout import REALS, Layout
from .._library import Error, Handle, api, check
from .._primitives import BIAS, DST, SRC, TYPES, WEIGHTS, Primitive, attributes, sizes
from .._problem import Plan, Problem

SCALES, ZERO_POINTS = 4096, 8192
STRICT = 0


def _product(
    problem: Problem, a: Layout, b: Layout, settings: Handle, more: dict[int, Layout]
) -> Plan:
    if len(a.shape) < 2 or len(b.shape) < 2:
        raise Error(f"a is {a.shape} and b is {b.shape}, and each needs two axes")
    rank = max(len(a.shape), len(b.shape))
    a, b, bias = a.with_rank(rank), b.with_rank(rank), problem.optional("bias", rank)
    batch = (n if m == 1 else m for m, n in zip(a.shape[:-2], b.shape[:-2], strict=True))
    result = problem.result(a.type, (*batch, a.shape[-2], b.shape[-1]))
    layouts = {SRC: a, WEIGHTS: b, **more, BIAS: bias, DST: result}
    function = "dnnl_matmul_primitive_desc_create"
    return Plan(Primitive(problem.card, function, (a, b, bias, result), layouts, settings), result)


def plan_matmul(problem: Problem, activation: str | None) -> Plan:
    return _product(problem, problem.array("a"), problem.array("b"), attributes(activation), {})


def plan_quantized_matmul(problem: Problem, activation: str | None, bits: int) -> Plan:
    a = problem.array("a")
    if bits not in (4, 8):
        raise Error(f"b.bits is {bits}, not 4 or 8")
    data = problem.array("b.data", ("uint8", "int8") if bits == 8 else ("uint8",), dense=True)
    scales = problem.array("b.scales", REALS[:3], dense=True)
    if len(data.shape) != 2 or len(scales.shape) != 2:
        raise Error(f"b.data is {data.shape} and b.scales is {scales.shape}, not two matrices")
    rows, columns, groups = data.shape[1] * 8 // bits, data.shape[0], scales.shape[0]
    if not groups or rows % groups or scales.shape[1] != columns:
        raise Error(f"b.scales is {scales.shape}, and does not divide weights of {rows, columns}")

    settings, more = attributes(activation), {SCALES | WEIGHTS: scales}
    check(api.dnnl_primitive_attr_set_fpmath_mode_v2(settings, STRICT, 1))
    last_two_axes = 3 << max(len(a.shape) - 2, 0)
    grouping = settings, WEIGHTS, last_two_axes, 2, sizes((rows // groups, 1))
    check(api.dnnl_primitive_attr_set_scales(*grouping, TYPES[scales.type]))
    if "b.zero_points" in problem.layouts:
        zero_points = problem.array("b.zero_points", ("uint8", "int8"), dense=True)
        if zero_points.shape != scales.shape:
            raise Error(f"b.zero_points is {zero_points.shape}, and b.scales {scales.shape}")
        check(api.dnnl_primitive_attr_set_zero_points(*grouping, TYPES[zero_points.type]))
        more[ZERO_POINTS | WEIGHTS] = zero_points
    b = Layout("uint4" if bits == 4 else data.type, (rows, columns), (1, rows))
    return _product(problem, a, b, settings, more)

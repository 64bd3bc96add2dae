"""Seeded random graphs, rich in what breaks fusion: views, broadcasts, scalars, casts in a row,
quantisation, shared values, and intermediates that are also outputs."""

import math

import numpy as np
from onnx import TensorProto, helper, numpy_helper

MOST_ELEMENTS = 6000
LENGTHS = [1, 2, 2, 3, 4, 4, 5, 6, 8, 12, 16, 17]


class Graph:
    """Every value that it keeps is f32, and of moderate size."""

    def __init__(self, seed, steps):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.constants, self.feeds, self.shapes = [], [], {}, {}
        self.values = [self.input(self.random_shape(self.pick([0, 1, 2, 3, 3, 4, 4, 4])))]
        rules = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        while len(self.values) <= steps:
            x = self.values[-1] if self.rng.random() < 0.75 else self.pick(self.values)
            count = len(self.nodes)
            made = self.pick(rules)(x, self.shapes[x])
            if made and 0 < math.prod(made[1]) <= MOST_ELEMENTS:
                self.shapes[made[0]] = tuple(made[1])
                self.values.append(made[0])
            else:
                del self.nodes[count:]
        self.outputs = [v for v in self.values[1:-1] if self.rng.random() < 0.1] + self.values[-1:]

    def model(self, outputs):
        def describe(name):
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, self.shapes[name])

        inputs = [describe(name) for name in self.feeds]
        graph = helper.make_graph(self.nodes, "g", inputs, map(describe, outputs), self.constants)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)])

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def random_shape(self, rank):
        return tuple(self.pick(LENGTHS[: 12 if rank < 4 else 10]) for _ in range(rank))

    def numbers(self, shape, scale=1):
        return np.asarray(self.rng.uniform(-scale, scale, shape), np.float32)

    def input(self, shape):
        name = f"input{len(self.feeds)}"
        self.feeds[name], self.shapes[name] = self.numbers(shape), tuple(shape)
        return name

    def constant(self, value, dtype=np.int64):
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def weights(self, shape, scale=1):
        return self.constant(self.numbers(shape, scale), np.float32)

    def node(self, op, *inputs, **attributes):
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def other(self, shape):
        """An earlier value with as many elements, or else a new one."""
        alike = [v for v in self.values if math.prod(self.shapes[v]) == math.prod(shape)]
        if alike and self.rng.random() < 0.7:
            return self.node("Reshape", self.pick(alike), self.constant(shape))
        return self.pick([self.input, self.weights])(shape)

    def axis(self, shape):
        return int(self.rng.integers(len(shape)))

    def add_activation(self, x, shape):
        return self.node(self.pick(["Relu", "Tanh", "Sigmoid", "Neg", "Erf", "Sin"]), x), shape

    def add_binary(self, x, shape):
        own = [n if self.rng.random() < 0.7 else 1 for n in shape]
        operands = [x, self.other(own[self.pick([0, 0, len(own) // 2, len(own)]) :])]
        op = self.pick(["Add", "Sub", "Mul", "Max"])
        return self.node(op, *operands[:: self.pick([1, -1])]), shape

    add_binary_again = add_binary

    def add_value_read_in_several_ways(self, x, shape):
        if not shape:
            return None
        y = self.node(self.pick(["Mul", "Sub"]), x, self.other(self.pick([shape, shape[-1:]])))
        mean = self.node("ReduceMean", y, self.constant([self.axis(shape)]))
        turned = self.node("Reshape", self.node("Transpose", y), self.constant(shape))
        return self.node("Mul", self.node("Sub", y, mean), self.node("Tanh", turned)), shape

    def add_choice(self, x, shape):
        condition = self.node("Less", self.input(shape[-1:]), self.weights(shape))
        return self.node("Where", condition, x, self.other(shape)), shape

    def add_rounding(self, x, shape):
        # Only an input rounds the same way whatever is fused.
        y = self.input(shape)
        if self.rng.random() < 0.5:
            parameters = self.constant(0.03, np.float32), self.constant(7, np.int8)
            y = self.node(
                "DequantizeLinear", self.node("QuantizeLinear", y, *parameters), *parameters
            )
        else:
            y = self.node("Mul", y, self.constant(4, np.float32))
            for to in self.pick([["FLOAT16"], ["INT64", "INT8"], ["DOUBLE", "INT32"], ["BOOL"]]):
                y = self.node("Cast", y, to=getattr(TensorProto, to))
            y = self.node("Cast", y, to=TensorProto.FLOAT)
        return self.node("Add", x, y), shape

    def add_transpose(self, x, shape):
        order = [int(axis) for axis in self.rng.permutation(len(shape))]
        return shape and (self.node("Transpose", x, perm=order), [shape[axis] for axis in order])

    def add_reshape(self, x, shape):
        rest, dims = math.prod(shape), []
        for _ in range(self.rng.integers(4)):
            dims.append(self.pick([n for n in range(1, min(rest, 40) + 1) if rest % n == 0]))
            rest //= dims[-1]
        return self.node("Reshape", x, self.constant([*dims, -1])), [*dims, rest]

    def add_slice(self, x, shape):
        if not shape:
            return None
        axis, step = self.axis(shape), self.pick([1, 1, 2, -1, -2])
        start = int(self.rng.integers(shape[axis]))
        end = shape[axis] if step > 0 else -shape[axis] - 1
        y = self.node("Slice", x, *(self.constant([n]) for n in (start, end, axis, step)))
        return y, replaced(shape, axis, len(range(shape[axis])[start::step]))

    def add_expand(self, x, shape):
        wider = [self.pick([2, 3]) if n == 1 else n for n in shape or [1]]
        return self.node("Expand", x, self.constant(wider)), wider

    def add_concat(self, x, shape):
        if not shape:
            return None
        axis = self.axis(shape)
        parts = [x, self.node("Tanh", self.other(shape)), self.other(shape)][: self.pick([2, 3])]
        parts = [str(part) for part in self.rng.permutation(parts)]
        return self.node("Concat", *parts, axis=axis), replaced(
            shape, axis, len(parts) * shape[axis]
        )

    def add_pad(self, x, shape):
        pads = self.rng.integers(0, 2, (2, len(shape)))
        mode = self.pick(["constant", "edge"])
        wider = [int(n) for n in shape + pads.sum(0)]
        return shape and (self.node("Pad", x, self.constant(pads.ravel()), mode=mode), wider)

    def add_gather(self, x, shape):
        if not shape:
            return None
        axis, count = self.axis(shape), self.pick([1, 3, 4])
        indices = self.constant(self.rng.integers(-shape[axis], shape[axis], count))
        return self.node("Gather", x, indices, axis=axis), replaced(shape, axis, count)

    def add_scatter(self, x, shape):
        if not shape:
            return None
        rows = self.rng.permutation(shape[0])[: self.pick([1, 2, 3])]
        updates = self.node("Neg", self.other([len(rows), *shape[1:]]))
        return self.node("ScatterND", x, self.constant(rows[:, None]), updates), shape

    def add_reduction(self, x, shape):
        axes = [axis for axis in range(len(shape)) if self.rng.random() < 0.4]
        op = self.pick(["ReduceMean", "ReduceMax"])
        kept = [1 if axis in axes else n for axis, n in enumerate(shape)]
        y = axes and self.node(op, x, self.constant(axes))
        return axes and self.pick([(y, kept), (self.node("Sub", x, y), shape)])

    def add_two_sums(self, x, shape):
        if not shape:
            return None
        axes, scale = self.constant([self.axis(shape)]), self.constant(0.1, np.float32)
        other = self.other(shape)
        a, b = (self.node("ReduceSum", y, axes) for y in (x, self.node("Mul", x, other)))
        y = self.node("Sub", self.node("Mul", other, self.node("Tanh", a)), self.node("Tanh", b))
        return self.node("Add", x, self.node("Mul", y, scale)), shape

    def add_norm_with_statistics(self, x, shape):
        if not shape:
            return None
        axis = self.axis(shape)
        y = self.node("LayerNormalization", x, self.weights(shape[axis:]), axis=axis, epsilon=0.25)
        self.nodes[-1].output.extend([f"{y}mean", f"{y}factor"])
        return self.node("Add", self.node("Mul", y, f"{y}factor"), f"{y}mean"), shape

    def add_softmax(self, x, shape):
        return shape and (self.node("Softmax", x, axis=self.axis(shape)), shape)

    def add_norm(self, x, shape):
        if not shape:
            return None
        if self.rng.random() < 0.5:
            return self.node("LayerNormalization", x, self.weights(shape[-1:]), epsilon=0.25), shape
        last = self.constant([-1])
        if self.rng.random() < 0.5:
            x = self.node("Sub", x, self.node("ReduceMean", x, last))
        mean = self.node("ReduceMean", self.node("Pow", x, self.constant(2, np.float32)), last)
        root = self.node("Sqrt", self.node("Add", mean, self.constant(0.25, np.float32)))
        return self.node("Div", x, root), shape

    def add_product(self, x, shape):
        if not shape:
            return None
        columns = self.pick([1, 3, 8, 33, 64])
        batch = shape[:-2] if self.rng.random() < 0.3 else ()
        dims = (*batch, shape[-1], columns)
        b = self.pick([self.weights(dims, shape[-1] ** -0.5), self.node("Tanh", self.other(dims))])
        return self.node("Tanh", self.node("MatMul", x, b)), (*shape[:-1], columns)

    def add_attention(self, x, shape):
        if len(shape) < 2:
            return None
        order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
        scores = self.node("MatMul", x, self.node("Transpose", self.other(shape), perm=order))
        scores = self.node("Div", scores, self.constant(shape[-1], np.float32))
        if self.rng.random() < 0.6:
            scores = self.node("Add", scores, self.other([self.pick([1, shape[-2]]), shape[-2]]))
        return self.node("MatMul", self.node("Softmax", scores), self.other(shape)), shape

    def window(self, shape):
        kernel = [self.pick([1, 2, 3]) for _ in shape[2:]]
        strides = [self.pick([1, 1, 2]) for _ in kernel]
        pads = [self.pick([0, k // 2]) for k in kernel * 2]
        padded = [n + a + b for n, a, b in zip(shape[2:], pads, pads[len(kernel) :], strict=False)]
        dims = [(n - k) // s + 1 for n, k, s in zip(padded, kernel, strides, strict=True)]
        fits = 3 <= len(shape) <= 5 and min(dims) > 0
        return fits and ({"kernel_shape": kernel, "strides": strides, "pads": pads}, dims)

    def add_convolution(self, x, shape):
        if not (window := self.window(shape)):
            return None
        groups = self.pick([1, 1, shape[1], math.gcd(shape[1], 2)])
        outputs = groups * self.pick([1, 2, 16])
        dims = (outputs, shape[1] // groups, *window[0]["kernel_shape"])
        weights = self.weights(dims, math.prod(dims[1:]) ** -0.5)
        y = self.node("Conv", x, weights, self.weights([outputs]), group=groups, **window[0])
        if self.rng.random() < 0.3:
            statistics = [self.weights([outputs]) for _ in range(3)]
            y = self.node(
                "BatchNormalization", y, *statistics, self.constant([2] * outputs, np.float32)
            )
        return y, (shape[0], outputs, *window[1])

    def add_deconvolution(self, x, shape):
        if not (window := self.window(shape)):
            return None
        groups, (settings, rank) = (
            math.gcd(shape[1], self.pick([1, 2])),
            (window[0], len(shape) - 2),
        )
        dilations = [self.pick([1, 1, 2]) for _ in range(rank)]
        kernel, pads = np.array(settings["kernel_shape"]), np.reshape(settings["pads"], (2, rank))
        dims = (
            (np.array(shape[2:]) - 1) * settings["strides"]
            + (kernel - 1) * dilations
            + 1
            - pads.sum(0)
        )
        weights = self.weights((shape[1], 3, *kernel), (shape[1] * kernel.prod()) ** -0.5)
        y = self.node(
            "ConvTranspose",
            x,
            weights,
            self.weights([3 * groups]),
            group=groups,
            dilations=dilations,
            **settings,
        )
        return dims.min() > 0 and (y, (shape[0], 3 * groups, *map(int, dims)))

    def add_pooling(self, x, shape):
        window = self.window(shape)
        op = self.pick(["MaxPool", "AveragePool"])
        return window and (self.node(op, x, **window[0]), (*shape[:2], *window[1]))

    def add_resize(self, x, shape):
        if len(shape) != 4:
            return None
        dims = (*shape[:2], 2 * shape[2], self.pick([2 * shape[3], shape[3] + 2]))
        mode = self.pick(["nearest", "linear"]) if dims[3] == 2 * shape[3] else "linear"
        return self.node("Resize", x, "", "", self.constant(dims), mode=mode), dims


def replaced(shape, axis, length):
    return (*shape[:axis], length, *shape[axis + 1 :])

#!/usr/bin/env python3
"""Prints seeded problems of every primitive, type and layout, as a batch file for cpu.py."""

import argparse
import random
from collections.abc import Callable

REALS = ["f32", "f32", "f32", "bf16", "f16"]
ALL_TYPES = [*REALS, "s8", "u8"]
LAYOUTS = ["abx", "axb", "axb", "aBx8b", "aBx16b"]
WITH_ALPHA = ["relu", "elu", "swish", "soft_relu", "hardswish"]
WITHOUT_ALPHA = ["tanh", "gelu_erf", "gelu_tanh", "logistic", "exp", "sqrt", "log", "mish"]
Draw = random.Random


def image(r: Draw, elements: int = 1 << 19) -> tuple[int, int, int]:
    """Images, channels and side, of about so many elements."""
    channels = r.choice([3, 16, 24, 32, 64, 96, 128, 256, 512])
    side = r.choice([7, 14, 20, 28, 56] if channels > 3 else [112, 224])
    return max(1, min(32, elements // (channels * side * side))), channels, side


def dims(r: Draw) -> str:
    images, channels, side = image(r)
    return f"{images}x{channels}x{side}x{side}"


def pass_and_type(r: Draw, types: list[str]) -> tuple[str, str]:
    if r.random() < 0.3:
        return "BWD_D", r.choice(REALS)
    return "FWD_I", r.choice(types)


def layer(r: Draw, kind: str) -> str:
    images, channels, side = image(r, 1 << 17)
    outputs, kernel, stride = r.choice([16, 32, 64, 128]), r.choice([1, 3, 3]), r.choice([1, 1, 2])
    groups = r.choice([1, 1, 1, 4, channels]) if channels > 3 else 1
    outputs = channels if groups == channels else outputs
    direction = r.choice(["FWD_I", "FWD_I", "BWD_D", "BWD_W"])
    types = r.choice([*REALS, "u8:s8:u8", "s8:s8:f32"] if direction == "FWD_I" else REALS)
    layout = r.choice(["any", *LAYOUTS[:3]])
    return (
        f"--{kind} --dir={direction} --dt={types} --stag={layout} --dtag={layout} "
        f"g{groups}mb{images}ic{channels}ih{side}oc{outputs}kh{kernel}sh{stride}ph{kernel // 2}"
    )


def matmul(r: Draw) -> str:
    m, k, n = r.choice([1, 4, 16, 50, 200]), r.choice([16, 64, 384, 1000]), r.choice([16, 100, 768])
    batch = f"{r.choice([12, 64])}x" if m * k * n < 1 << 21 else ""
    types = r.choice([*REALS, "u8:s8:f32", "s8:s8:s8"])
    tags = ["abc", "acb"] if batch else ["ab", "ba"]
    return (
        f"--matmul --dt={types} --stag={tags[0]} --wtag={r.choice(tags)} --dtag={tags[0]} "
        f"{batch}{m}x{k}:{batch}{k}x{n}"
    )


def inner_product(r: Draw) -> str:
    direction = r.choice(["FWD_I", "BWD_D", "BWD_W"])
    types = r.choice([*REALS, "u8:s8:u8"] if direction == "FWD_I" else REALS)
    sizes = f"mb{r.choice([1, 16, 128])}ic{r.choice([256, 2048])}oc{r.choice([100, 1000])}"
    return f"--ip --dir={direction} --dt={types} {sizes}"


def eltwise(r: Draw) -> str:
    direction, dtype = pass_and_type(r, REALS)
    name = r.choice(WITH_ALPHA + WITHOUT_ALPHA)
    return (
        f"--eltwise --dir={direction} --dt={dtype} --tag={r.choice(LAYOUTS)} "
        f"--alg={name} --alpha={0.25 * (name in WITH_ALPHA)} "
        f"--beta={0.5 * (name == 'hardswish')} {dims(r)}"
    )


def binary(r: Draw) -> str:
    whole, dtype, layout = dims(r).split("x"), r.choice(ALL_TYPES), r.choice(LAYOUTS)
    kept = r.choice([[0, 1, 2, 3], [0, 1, 2, 3], [1], [0, 1], [0, 2, 3], []])
    other = "x".join(size if axis in kept else "1" for axis, size in enumerate(whole))
    return (
        f"--binary --alg={r.choice(['add', 'mul', 'max', 'div'])} --sdt={dtype}:{dtype} "
        f"--ddt={dtype} --stag={layout}:any --dtag={layout} {'x'.join(whole)}:{other}"
    )


def prelu(r: Draw) -> str:
    direction, dtype = pass_and_type(r, REALS)
    whole = dims(r)
    return (
        f"--prelu --dir={'FWD_D' if direction == 'FWD_I' else 'BWD_DW'} --sdt={dtype}:{dtype} "
        f"--stag={r.choice(LAYOUTS)}:any {whole}:1x{whole.split('x')[1]}x1x1"
    )


def pooling(r: Draw) -> str:
    direction, dtype = pass_and_type(r, ALL_TYPES)
    images, channels, side = image(r)
    window = r.choice(["kh2sh2", "kh3sh2ph1", "kh3ph1", f"oh1kh{side}"])
    return (
        f"--pool --dir={direction} --dt={dtype} --tag={r.choice(LAYOUTS)} "
        f"--alg={r.choice(['max', 'avg_np', 'avg_p'])} mb{images}ic{channels}ih{side}{window}"
    )


def resampling(r: Draw) -> str:
    direction, dtype = pass_and_type(r, ALL_TYPES)
    images, channels, side = image(r, 1 << 17)
    return (
        f"--resampling --dir={direction} --sdt={dtype} --ddt={dtype} --tag={r.choice(LAYOUTS)} "
        f"--alg={r.choice(['nearest', 'linear'])} "
        f"mb{images}ic{channels}ih{side}oh{int(side * r.choice([0.5, 1.5, 2]))}"
    )


def softmax(r: Draw) -> str:
    direction, dtype = pass_and_type(r, ALL_TYPES)
    length = r.choice([10, 32, 128, 197, 1000, 32000])
    rows = f"--axis=1 {(1 << 19) // length}x{length}"
    shape = r.choice([rows, rows, f"--stag={r.choice(LAYOUTS)} --axis=1 {dims(r)}"])
    return (
        f"--softmax --dir={direction} --sdt={dtype} --ddt={dtype} "
        f"--alg={r.choice(['SOFTMAX', 'LOGSOFTMAX'])} {shape}"
    )


def normalization(r: Draw, kind: str) -> str:
    direction = r.choice(["FWD_I", "FWD_D", "BWD_DW"])
    start = f"--{kind} --dir={direction} --dt={r.choice(REALS)}"
    if kind == "lnorm":
        length = r.choice([96, 384, 768, 4096])
        return f"{start} --flags=CH {r.choice([1 << 17, 1 << 20]) // length}x{length}"
    images, channels, side = image(r)
    flags = "GCH" if kind == "bnorm" and direction == "FWD_I" else "CH"
    groups = f"g{8 if channels > 3 else 1}" if kind == "gnorm" else ""
    return (
        f"{start} --flags={flags} --tag={r.choice(LAYOUTS)} {groups}mb{images}ic{channels}ih{side}"
    )


def lrn(r: Draw) -> str:
    direction, dtype = pass_and_type(r, REALS)
    images, channels, side = image(r)
    return (
        f"--lrn --dir={direction} --dt={dtype} --tag={r.choice(LAYOUTS)} "
        f"--alg={r.choice(['ACROSS', 'WITHIN'])} mb{images}ic{channels}ih{side}ls5"
    )


def reduction(r: Draw) -> str:
    whole, dtype = dims(r), r.choice(ALL_TYPES)
    reduced = r.choice([[1], [2, 3], [0, 2, 3], [3], [0, 1, 2, 3]])
    result = "x".join("1" if axis in reduced else n for axis, n in enumerate(whole.split("x")))
    return (
        f"--reduction --sdt={dtype} --ddt=f32 --stag={r.choice(LAYOUTS)} "
        f"--alg={r.choice(['sum', 'mean', 'max'])} {whole}:{result}"
    )


def reorder(r: Draw) -> str:
    return (
        f"--reorder --sdt={r.choice(ALL_TYPES)} --ddt={r.choice(ALL_TYPES)} "
        f"--stag={r.choice(LAYOUTS)} --dtag={r.choice(LAYOUTS)} {dims(r)}"
    )


def shuffle(r: Draw) -> str:
    images, channels, side = image(r)
    return (
        f"--shuffle --dt={r.choice(ALL_TYPES)} --tag={r.choice(LAYOUTS)} "
        f"--group={r.choice([2, 4, 8]) if channels > 3 else 3} {images}x{channels}x{side}x{side}"
    )


def joined(r: Draw, kind: str) -> str:
    dtype, layout, shape = r.choice(ALL_TYPES), r.choice(LAYOUTS), dims(r)
    sources = (
        f"{dtype}:{dtype} --scales=0.5:2 {shape}" if kind == "sum" else f"{dtype} {shape}:{shape}"
    )
    return f"--{kind} --stag={layout}:{layout} --dtag={layout} --ddt={dtype} --sdt={sources}"


def rnn(r: Draw) -> str:
    cell = r.choice(["VANILLA_RNN --activation=TANH", "VANILLA_LSTM", "VANILLA_GRU", "LBR_GRU"])
    sizes = f"l1t12mb{r.choice([1, 16])}sic{r.choice([64, 256])}"
    return f"--rnn --prop={r.choice(['FWD_I', 'FWD_I', 'BWD_DW'])} --alg={cell} {sizes}"


def of_kinds(draw: Callable[[Draw, str], str], *kinds: str) -> list[Callable[[Draw], str]]:
    return [lambda r, kind=kind: draw(r, kind) for kind in kinds]  # type: ignore[misc]


PRIMITIVES = [
    *of_kinds(layer, "conv", "deconv"),
    *of_kinds(normalization, "bnorm", "gnorm", "lnorm"),
    *of_kinds(joined, "concat", "sum"),
    *[matmul, inner_product, eltwise, binary, prelu, pooling, resampling, softmax, lrn],
    *[reduction, reorder, shuffle, rnn],
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--each", type=int, default=12, help="problems of each primitive")
    options = parser.parse_args()
    print(f"# Written by: bench/cpu_sweep.py --seed {options.seed} --each {options.each}")
    r = Draw(options.seed)
    for draw in PRIMITIVES:
        for line in dict.fromkeys(draw(r) for _ in range(options.each)):
            print("--reset", line)


if __name__ == "__main__":
    main()

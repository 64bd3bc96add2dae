"""What torch.compile's `options` may hold."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from .._library import Error
from .._model import PRECISIONS


class Options(NamedTuple):
    freeze: bool = False
    fallback: bool = True
    precision: str = "model"


def read_options(given: Mapping[str, Any]) -> Options:
    for name in given:
        if name not in Options._fields:
            raise Error(f"unknown option {name!r}: choose from {', '.join(Options._fields)}")
    allows_tf32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
    options = Options(**{"precision": "tf32" if allows_tf32 else "model", **given})
    if options.precision not in PRECISIONS:
        raise Error(f"precision is {options.precision!r}: choose from {', '.join(PRECISIONS)}")
    return options

"""Runs a Python program with its ONNX Runtime sessions on anydnn."""

import argparse
import functools
import os
import runpy
import sys
import warnings
import weakref
from typing import Any, get_args

import onnxruntime

from ._provider import Precision, session_arguments


def redirect_sessions(device: str | None, precision: Precision) -> None:
    """Changes the class itself, so that its subclasses and its other names follow."""
    session_class = onnxruntime.InferenceSession
    initialize, set_providers = session_class.__init__, session_class.set_providers
    redirected: weakref.WeakSet[Any] = weakref.WeakSet()

    @functools.wraps(initialize)
    def initialize_on_anydnn(
        self: Any,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Any = None,
        provider_options: Any = None,
        **others: Any,
    ) -> None:
        if sess_options and sess_options.optimized_model_filepath:
            # ONNX Runtime cannot save a graph that has compiled nodes.
            warnings.warn("a session that saves its optimised model is not on anydnn", stacklevel=2)
            initialize(self, path_or_bytes, sess_options, providers, provider_options, **others)
            return
        arguments = others | session_arguments(sess_options, device, precision)
        initialize(self, path_or_bytes, **arguments)
        redirected.add(self)

    @functools.wraps(set_providers)
    def stay_on_anydnn(self: Any, *arguments: Any, **keywords: Any) -> None:
        if self not in redirected:
            set_providers(self, *arguments, **keywords)

    session_class.__init__ = initialize_on_anydnn
    session_class.set_providers = stay_on_anydnn


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m anydnn.onnxruntime", description=__doc__)
    parser.add_argument("--device", help="cpu or gpu:N; by default the first GPU, or else the CPU")
    parser.add_argument("--precision", choices=get_args(Precision), default="model")
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    # One list, or argparse would drop a "--" that follows the program's name.
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the program and its arguments")
    given = parser.parse_args()
    if not given.command:
        parser.error("name a program")
    program = given.command[0]
    if not given.is_module and not os.path.exists(program):
        parser.error(f"there is no file {program}")

    redirect_sessions(given.device, given.precision)
    sys.argv = given.command
    if given.is_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
        return
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = os.path.dirname(os.path.realpath(program))
    runpy.run_path(os.path.abspath(program), run_name="__main__")


if __name__ == "__main__":
    main()

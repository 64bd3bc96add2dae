"""ONNX Runtime's sessions on anydnn."""

from ._provider import PROVIDER, Precision, library_path, register, session

__all__ = ["PROVIDER", "Precision", "library_path", "register", "session"]

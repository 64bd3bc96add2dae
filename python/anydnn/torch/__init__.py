"""The back end of torch.compile(model, backend="anydnn")."""

from ._backend import backend

__all__ = ["backend"]

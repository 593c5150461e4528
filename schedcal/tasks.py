"""The public Python API."""

from execution.errors import RetriableError
from execution.functions import task

__all__ = ["RetriableError", "task"]

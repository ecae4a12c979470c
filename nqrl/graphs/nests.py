"""Tensors inside tuples, lists, dicts and dataclasses."""

from collections.abc import Callable
from typing import Any, TypeVar

from torch import Tensor

Nest = TypeVar("Nest")


def mapped(change: Callable[[Tensor], Tensor], nest: Nest) -> Nest:
    """The same nest, with each tensor changed."""
    parts: Any = nest
    if isinstance(parts, Tensor):
        parts = change(parts)
    elif isinstance(parts, dict):
        parts = {key: mapped(change, part) for key, part in parts.items()}
    elif isinstance(parts, tuple | list):
        parts = getattr(parts, "_make", type(parts))([mapped(change, part) for part in parts])
    elif parts is not None:
        parts = type(parts)(**mapped(change, vars(parts)))
    return parts


def tensors(nest: Any) -> list[Tensor]:
    """In the order that `mapped` visits them."""
    if isinstance(nest, Tensor):
        return [nest]
    if nest is None:
        return []
    if not isinstance(nest, tuple | list):
        nest = (nest if isinstance(nest, dict) else vars(nest)).values()
    return [tensor for part in nest for tensor in tensors(part)]

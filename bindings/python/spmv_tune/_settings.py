"""The options of an operator, checked."""

import operator
from dataclasses import dataclass
from typing import Literal, SupportsIndex, get_args

from ._native import Plan

StoredType = Literal["f32", "f16", "bf16"]
Order = Literal["row", "column"]

_MOST_THREADS = 1024
# A kernel for so many serves any more as well.
_MOST_TUNED_VECTORS = 1024
# The engine takes no larger count or stride.
_MOST_SIZE = 2**32 - 1


@dataclass(frozen=True)
class Settings:
    device: str
    changing: bool = False
    # With None, each is the plan's, or else 1 and "row".
    vectors: int | None = None
    order: Order | None = None
    adjoint: bool = False
    deterministic: bool = False
    stored: StoredType | None = None
    # 0 is one for each core.
    threads: int = 0
    use_cache: bool = True
    plan: Plan | None = None
    adjoint_plan: Plan | None = None


def checked_settings(
    device: str,
    values: str,
    vectors: int | None,
    order: Order | None,
    adjoint: bool,
    deterministic: bool,
    stored: StoredType | None,
    threads: int | None,
    use_cache: bool,
) -> Settings:
    if values not in ("fixed", "changing"):
        raise ValueError(f'values must be "fixed" or "changing", not {values!r}')
    if stored is not None and stored not in get_args(StoredType):
        raise ValueError(f'stored must be "f32", "f16", "bf16" or None, not {stored!r}')
    return Settings(
        device=device,
        changing=values == "changing",
        vectors=None if vectors is None else min(_at_least(1, "vectors", vectors), _MOST_TUNED_VECTORS),
        order=None if order is None else checked_order(order),
        adjoint=bool(adjoint),
        deterministic=bool(deterministic),
        stored=stored,
        threads=0 if threads is None else _within(1, _MOST_THREADS, "threads", threads),
        use_cache=bool(use_cache),
    )


def checked_order(order: Order) -> Order:
    if order not in get_args(Order):
        raise ValueError(f'order must be "row" or "column", not {order!r}')
    return order


def checked_size(name: str, number: SupportsIndex) -> int:
    return _within(0, _MOST_SIZE, name, number)


def device_name(device: object, own: str) -> str:
    """The name of a device of CuPy or PyTorch, or of one that is named already. `own` is where the matrix lies."""
    name = f"cuda:{device.id}" if hasattr(device, "id") else str(device)
    return own if device is None or (name == "cuda" and own.startswith("cuda")) else name


def _at_least(least: int, name: str, number: SupportsIndex) -> int:
    if not isinstance(number, SupportsIndex):
        raise TypeError(f"{name} must be an integer, not {type(number).__name__}")
    if operator.index(number) < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return operator.index(number)


def _within(least: int, most: int, name: str, number: SupportsIndex) -> int:
    if _at_least(least, name, number) > most:
        raise ValueError(f"{name} must be at most {most}, not {number}")
    return operator.index(number)

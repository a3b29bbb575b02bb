"""Regrouping of a stream of batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

__all__ = ["group_by_size"]

T = TypeVar("T")


def group_by_size(
    items: Iterable[T], get_size: Callable[[T], int], min_size: int
) -> Iterator[list[T]]:
    """Yield lists of consecutive items whose sizes add up to `min_size`, and then the remainder.

    >>> list(group_by_size(["ab", "c", "defg", "h"], len, 3))
    [['ab', 'c'], ['defg'], ['h']]
    """
    group: list[T] = []
    total_size = 0
    for item in items:
        group.append(item)
        total_size += get_size(item)
        if total_size >= min_size:
            yield group
            group, total_size = [], 0
    if group:
        yield group

"""Compiled searches and parsing of text whose lines start with a letter and a space."""

import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.compiled import compile_kernel

__all__ = ["count_lines", "find_line_starts", "parse_fields"]

_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _LOWER_E = np.frombuffer(b"\n +-.0e", np.uint8)
_LOWER_CASE_BIT = 0x20
_POWERS_OF_TEN = 10.0 ** np.arange(300)


@compile_kernel
def count_lines(text: Ints, letter: int) -> int:
    """Count the lines that start with `letter` and a space. Unlike `bytes.count`, it vectorises."""
    count, key = 0, np.uint8(letter)
    for i in range(len(text) - 2):
        count += (text[i] == _NEWLINE) & (text[i + 1] == key) & (text[i + 2] == _SPACE)
    return count


@compile_kernel
def find_line_starts(text: Ints, letter: int) -> Ints:
    """Return the index of the newline before each line that starts with `letter` and a space.

    Blocks without such a line are skipped, so the search is fast when the lines are sparse.
    """
    indices = []
    for block_start in range(0, len(text), 4096):
        if count_lines(text[block_start : block_start + 4096 + 2], letter):
            for i in range(block_start, min(block_start + 4096, len(text) - 2)):
                if text[i] == _NEWLINE and text[i + 1] == letter and text[i + 2] == _SPACE:
                    indices.append(i)  # noqa: PERF401
    return np.array(indices, np.int64)


@compile_kernel
def parse_fields(text: Ints, line_starts: Ints, field_indices: Ints) -> Floats:
    """Return the numbers in ascending `field_indices` of each line, or NaN for an invalid field.

    `text` must end with a newline. The letter is field 0. Values are accurate to 1e-15.
    """
    values = np.full((len(line_starts), len(field_indices)), np.nan)
    for row in range(len(line_starts)):
        position, field_index, column = line_starts[row] + 1, 0, 0
        while column < len(field_indices) and text[position] != _NEWLINE:
            start = position
            while text[position] > _SPACE:
                position += 1
            if field_index == field_indices[column]:
                values[row, column] = _parse_number(text, start, position)
                column += 1
            while text[position] <= _SPACE and text[position] != _NEWLINE:
                position += 1
            field_index += 1
    return values


@compile_kernel
def _parse_number(text: Ints, start: int, stop: int) -> float:
    mantissa, exponent, digit_count, point_index = 0.0, 0, 0, -1
    position = start + (text[start] in (_PLUS, _MINUS))
    while position < stop and text[position] | _LOWER_CASE_BIT != _LOWER_E:
        if text[position] == _POINT and point_index < 0:
            point_index = digit_count
        elif _ZERO <= text[position] <= _ZERO + 9:
            mantissa, digit_count = 10 * mantissa + (text[position] - _ZERO), digit_count + 1
        else:
            return np.nan
        position += 1
    if position < stop:
        for index in range(position + 1 + (text[position + 1] in (_PLUS, _MINUS)), stop):
            if not _ZERO <= text[index] <= _ZERO + 9:
                return np.nan
            exponent = min(10 * exponent + int(text[index] - _ZERO), 999)
        exponent *= -1 if text[position + 1] == _MINUS else 1
    exponent -= digit_count - point_index if point_index >= 0 else 0
    if not digit_count or exponent >= len(_POWERS_OF_TEN):
        return np.nan
    scale = _POWERS_OF_TEN[min(abs(exponent), len(_POWERS_OF_TEN) - 1)]
    value = mantissa / scale if exponent < 0 else mantissa * scale
    return float(-value if text[start] == _MINUS else value)

"""Timing of function calls, as the maximum of CPU time and wall time."""

import time
from typing import Any, NamedTuple


class TimedCall(NamedTuple):
    """The duration and the return value of one call."""

    seconds: float
    result: Any


def time_call(function):
    """Call `function`. The wall time is needed because the CPU time excludes work on a GPU."""
    start_cpu_time, start_wall_time = time.process_time(), time.perf_counter()
    result = function()
    seconds = max(time.process_time() - start_cpu_time, time.perf_counter() - start_wall_time)
    return TimedCall(seconds, result)


def time_alternating_calls(baseline_function, showerproof_function, round_count=4):
    """Return the fastest of `round_count` calls of each function. The first round is a warm-up."""
    rounds = [
        (time_call(baseline_function), time_call(showerproof_function)) for _ in range(round_count)
    ]
    return [min(calls, key=lambda call: call.seconds) for calls in zip(*rounds, strict=True)]

"""How the driver scales with the number of workers, of events, and of tasks (`units`).

    python benchmarks/scaling.py [workers] [memory] [units]

Run it on an idle machine with at least two cores.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from showerproof.engine.tasks import Task
from showerproof.run import api
from showerproof.run.stages.context import open_study

OVERRIDES = [
    "showers={a: {generator: pythia}}",
    "process.pt=[300, 500]",
    "selection.mass=[20, 200]",
    "models=[bdt]",
]

# RUSAGE_SELF gives the peak memory of the driver alone, since its workers are other processes.
DRIVER_SCRIPT = """
import resource, sys
from showerproof.run import api
study = api.load_study("quick", sys.argv[2:])
for run_stage in api.generate, api.process, api.train:
    run_stage(study, sys.argv[1])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


def measure_worker_speedup():
    study = api.load_study("quick", [*OVERRIDES, "jets_per_class=3000"])
    seconds = {}
    for worker_count in 1, 2:
        with tempfile.TemporaryDirectory() as output_directory:
            start_time = time.perf_counter()
            api.generate(study, output_directory, api.Executor("futures", worker_count))
            seconds[worker_count] = time.perf_counter() - start_time
    print(f"generate: one worker {seconds[1]:.0f} s, two workers {seconds[2]:.0f} s")
    print(f"  speed-up {seconds[1] / seconds[2]:.2f}")


def measure_driver_memory():
    overrides = [*OVERRIDES, "showers.a.settings=[PartonLevel:MPI = off]"]  # faster to generate
    for jets_per_class in 800, 8000:
        with tempfile.TemporaryDirectory() as output_directory:
            arguments = [output_directory, *overrides, f"jets_per_class={jets_per_class}"]
            output = subprocess.check_output([sys.executable, "-c", DRIVER_SCRIPT, *arguments])
        print(f"driver at {jets_per_class:,} jets per class: {int(output)} MB")


def time_tasks(context, tasks):
    """Return the wall seconds and the driver's CPU seconds to run `tasks` on a new queue."""
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    with context.open_queue("process", "process") as queue:
        queue.run_tasks(tasks, "empty tasks", "tasks")
    return time.perf_counter() - start_time, time.process_time() - start_cpu_time


def measure_task_overhead(task_count=10_000):
    study = api.load_study("quick")
    for executor_name in "iterative", "futures", "dask":
        executor = api.Executor(executor_name, 2)
        with (
            tempfile.TemporaryDirectory() as name,
            open_study(study, Path(name), executor, api.Monitor(), "process") as context,
        ):
            tasks = [Task(str(i), context.path / "tasks" / str(i), str) for i in range(task_count)]
            wall_seconds, cpu_seconds = time_tasks(context, tasks)
            rerun_seconds, _ = time_tasks(context, tasks)
        print(
            f"{executor_name}: {task_count:,} empty tasks in {wall_seconds:.1f} s, "
            f"{1e3 * cpu_seconds / task_count:.2f} ms of driver CPU time per task; "
            f"rerun with all tasks complete in {rerun_seconds:.1f} s"
        )


BENCHMARKS = {
    "workers": measure_worker_speedup,
    "memory": measure_driver_memory,
    "units": measure_task_overhead,
}

if __name__ == "__main__":
    for benchmark_name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[benchmark_name]()

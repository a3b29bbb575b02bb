"""Tasks, their keys, the output directory, the queue and the executors."""

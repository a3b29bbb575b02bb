"""The pools of workers on which tasks run."""

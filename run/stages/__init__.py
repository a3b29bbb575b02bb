"""The stages of a study. Each builds its tasks from the results of the stages before it."""

"""The study, its file, its presets and its checks."""

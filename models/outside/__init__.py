"""The inputs, calls and outputs of networks that were trained elsewhere."""

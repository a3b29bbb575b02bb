"""Small ONNX graphs, whose outputs are easy to compute with NumPy."""

import json

import numpy as np
import onnx

WEIGHTS = np.array([[0.02, -0.01, 0.0], [-6.0, 3.0, 1.0]], np.float32)
"""From two inputs to three logits."""


def write_model(path, signature, body, **save_options):
    """Write a graph from ONNX's text syntax. It can use the tensor `weights`."""
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 12]> g {signature} {{{body}}}'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "weights"))
    onnx.save(model, path, **save_options)
    return path


def write_preprocess(path, groups, **lengths):
    """Write a preprocess.json, with a tensor for each list of variables in `groups`."""
    scaling = {"median": 0.5, "norm_factor": 2, "lower_bound": -5, "upper_bound": 5, "pad": 0}
    content = {"input_names": list(groups), "output_names": ["a", "b", "c"]}
    for name, variables in groups.items():
        infos = {variable: {} if "mask" in variable else scaling for variable in variables}
        content[name] = {"var_names": variables, "var_infos": infos, **lengths}
    path.write_text(json.dumps(content))
    return path

"""Scoring with `kind: onnx`, against plain onnxruntime on padded batches, on one thread.

python benchmarks/onnx_scoring.py MODEL.onnx preprocess.json SIGNAL_CLASS BACKGROUND_CLASS

The baseline gets its tensors ready-made. Our time includes making them and trying the batching.
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from showerproof.models.taggers.onnx_model import OnnxTagger
from showerproof.processors.measurement import measure_events
from showerproof.processors.settings import Measurement
from showerproof.samples.readers.event_files import read_events
from showerproof.samples.readers.input_file import EntryRange, InputFile
from showerproof.samples.readers.reference import get_reference_file


def read_jets(tagger, label, jet_count):
    path, measurement = get_reference_file("herwig-angular", label), Measurement(constituents=True)
    events = next(read_events(InputFile(path=str(path)), EntryRange(0, jet_count)))
    table = measure_events(events, measurement, fills_histograms=False).table
    return tagger.get_inputs().build_array(table, measurement)


def run_padded(session, tensors, batch_size):
    jet_count = len(next(iter(tensors.values())))
    batches = (
        {k: v[i : i + batch_size] for k, v in tensors.items()}
        for i in range(0, jet_count, batch_size)
    )
    return np.concatenate([session.run(None, batch)[0] for batch in batches])


def measure_cpu_time(function):
    start = time.process_time()
    return function(), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "model", "preprocess", "signal", "background":
        parser.add_argument(name)
    parser.add_argument("--jets", type=int, default=500)
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    tagger = OnnxTagger(
        file=args.model, preprocess=args.preprocess, signal=args.signal, background=args.background
    )
    model, options = tagger.load(Path()), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(args.model, options)
    for label in "signal", "background":
        jets = read_jets(tagger, label, args.jets)
        scores, seconds = measure_cpu_time(partial(model.score, jets))
        print(f"{label}: {len(jets)} jets, {1000 * seconds / len(jets):.1f} ms each")
        tensors = model.builder.build_tensors(jets, is_trimmed=False)
        for batch_size in 1, 8, 128:
            outputs, padded_seconds = measure_cpu_time(
                partial(run_padded, session, tensors, batch_size)
            )
            expected = model.definition.compute_scores(outputs, model.builder.list_classes())
            print(
                f"  padded batches of {batch_size}: {padded_seconds / seconds:.2f} times as long; "
                f"scores differ by up to {np.abs(scores - expected).max():.0e}"
            )


if __name__ == "__main__":
    main()

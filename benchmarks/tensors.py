"""Listings as a request of the Open Inference Protocol."""

import numpy as np
import tritonclient.http as triton


def binary_tensors(listings):
    """A body as Triton's client builds it, and its headers."""
    inputs = []
    for name in dict.fromkeys(name for listing in listings for name in listing):
        values = [listing.get(name) for listing in listings]
        is_text = any(isinstance(value, str) for value in values)
        tensor = triton.InferInput(name, [len(values)], "BYTES" if is_text else "FP64")
        inputs.append(tensor.set_data_from_numpy(np.array(values, object if is_text else float)))
    body, json_length = triton.InferenceServerClient.generate_request_body(inputs)
    return body, {"Inference-Header-Content-Length": json_length}

"""The ONNX target. Only `graph` imports the library of that name, which is an optional extra."""

"""What is done to an ONNX model in the sandbox. `guest.py` has the entry points."""

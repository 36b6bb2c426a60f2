"""tf2onnx on TensorFlow Lite files, which it reads by a loader of its own."""

"""The Relax frontend, which reads ONNX."""

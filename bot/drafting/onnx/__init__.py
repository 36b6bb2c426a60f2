"""Scaffolds for the converters that read ONNX."""

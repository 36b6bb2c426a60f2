"""TensorFlow Lite's files, which are flatbuffers."""

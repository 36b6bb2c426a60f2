"""How models' files are usually named. Each constant is the alternatives of a pattern."""

# Those of the formats that optriage reads.
MODEL_SUFFIXES = "onnx|pb|pbtxt|meta|tflite"
# With those that it only recognises, and one that is seldom used.
ANY_MODEL_SUFFIXES = f"{MODEL_SUFFIXES}|graphdef|ort|h5|hdf5|keras|ckpt|pt|pth"

"""TensorFlow Lite files, in the sandbox. TensorFlow's own interpreter is the reference."""

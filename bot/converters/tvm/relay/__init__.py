"""The Relay frontend that read TensorFlow, until 0.19."""

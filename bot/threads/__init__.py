"""An issue's text to the ops, version, opset, links and commands in it."""

"""TensorFlow models as subjects. All of it runs in the sandbox, with the TensorFlow of the converter's environment.

A SavedModel or a Keras file is confirmed as it is. It is reduced as a frozen GraphDef, in which calls are inlined.
"""

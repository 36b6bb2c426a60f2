"""One module for each ONNX op that has a recipe. `bot.drafting.onnx.recipe` says what such a module holds.

Functions are copied into a converter with their comments, so a line must fit in 100 columns once it is respelled.
"""

"""The Relax frontend, which reads ONNX.

Its importer holds each value in one of these forms, and handlers ask which. Each is a tensor's trait of that name.
"""

from bot.converters.tvm import RELAX_FRONTEND

MODULE = RELAX_FRONTEND.removesuffix(".py").replace("/", ".")

CONSTANT = "a constant"
SHAPE = "a symbolic shape"  # relax.ShapeExpr
SCALAR = "a symbolic scalar"  # one dimension of a shape, or arithmetic on some
SEQUENCE = "a sequence"  # relax.Tuple
EMPTY = "an empty optional"
VARIABLE = "computed at run time"
FORMS = (CONSTANT, SHAPE, SCALAR, SEQUENCE, EMPTY, VARIABLE)

SHAPELESS = "without a shape"  # the trait of a tensor of which TVM knows only the rank, and of its `Shape`
ITEMS = "items"  # the trait that lists a symbolic shape's dimensions, or a sequence's tensors

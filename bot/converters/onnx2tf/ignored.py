"""What comes of the attributes that onnx2tf's handlers never read."""

from bot.converters.common.attributes import ANTIALIAS, ASPECT_RATIO, OUTPUT_SHAPE, Effect, Effects

FLATBUFFER_EFFECTS: Effects = {
    "ConvTranspose.output_shape": OUTPUT_SHAPE,
    "Elu.alpha": Effect("Write it as `Where(x > 0, x, alpha * Elu(x))`."),
    "QGemm.alpha": Effect("Multiply the weights' scale by `alpha` instead."),
    "Resize.antialias": ANTIALIAS,
    # The builder takes the sizes for the spatial axes in their order, which is what exporters write.
    "Resize.axes": Effect(
        "List the axes in rising order.", matters="has_attr('axes') and attr('axes')[0] > attr('axes')[-1] >= 0"
    ),
    "Resize.keep_aspect_ratio_policy": ASPECT_RATIO,
    # The builder always computes `output_half_pixel`, which was the only form before opset 16, but is not its default.
    "RoiAlign.coordinate_transformation_mode": Effect(
        "Subtract `0.5 / spatial_scale` from the boxes, and export with `output_half_pixel` (`aligned=False`).",
        matters="opset() >= 16 and attr('coordinate_transformation_mode', 'half_pixel') == 'half_pixel'",
    ),
}

TF_CONVERTER_EFFECTS: Effects = {
    "Mod.fmod": Effect("Write it as `Sign(x) * Mod(Abs(x), Abs(y))`."),
    # PyTorch always sets `floor`, with which the usual whole scales come out right.
    "Resize.nearest_mode": Effect(matters="attr('nearest_mode', '') == 'ceil'", is_confirmed=False),
    "ScatterND.reduction": Effect("If no index is repeated, combine the updates with a `GatherND` of the data first."),
}

"""TensorFlow graphs in text form, for the converters that cannot be run."""

from bot import scan


def node(name, op, *inputs, **strings):
    fields = [f'input: "{source}"' for source in inputs]
    fields += [f'attr {{ key: "{key}" value {{ s: "{value}" }} }}' for key, value in strings.items()]
    if op == "Const":
        fields.append('attr { key: "value" value { tensor { dtype: DT_INT32 tensor_shape {} int_val: 0 } } }')
    return f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}'


def findings(folder, *nodes, **options):
    """The status of each op with a finding, in a graph of `nodes` after an input `x` and a constant `c`."""
    path = folder / "graph.pbtxt"
    path.write_text("\n".join([node("x", "Placeholder"), node("c", "Const"), *nodes]))
    (report,) = scan(path, **options).models
    assert report.error is None
    return {finding.op: finding.status for finding in report.findings}

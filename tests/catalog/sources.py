"""A tiny converter in onnx2tf's layout."""

from zipfile import ZipFile

HANDLER = """\
def make_node(*, graph_node, tf_layers_dict, **kwargs):
    mode = graph_node.attrs.get('mode', 'a')
    if mode == 'b':
        raise ValueError(mode)
    tf_layers_dict[graph_node.outputs[0].name] = mode
"""


def files(version="9.0.0", ops=("Pad",)):
    return {
        "onnx2tf/__init__.py": f"__version__ = '{version}'\n",
        "onnx2tf/onnx2tf.py": "",
        **{f"onnx2tf/ops/{op}.py": HANDLER for op in ops},
    }


def write(root, contents):
    for name, text in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def write_wheel(folder, version, contents, tag="py3-none-any", metadata=""):
    info = f"onnx2tf-{version}.dist-info"
    with ZipFile(folder / f"onnx2tf-{version}-{tag}.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: onnx2tf\nVersion: {version}\n{metadata}")
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
        for name, text in contents.items():
            wheel.writestr(name, text)

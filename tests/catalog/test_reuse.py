"""A guard that is taken from the snapshot must be the one that extraction would give."""

import shutil

import pytest

from bot.catalog.choice import Choice
from bot.catalog.releases import release_source
from bot.catalog.reuse import BASES, bases_json, with_reused_guards
from bot.catalog.snapshots import read_snapshots, write_snapshots
from bot.conditions.extract import Extractor
from bot.converters.table import CONVERTERS
from bot.core.source import SourceTree
from bot.diff import compare
from tests.catalog import sources

ONNX2TF = CONVERTERS["onnx2tf"]
HANDLER, CHECKS, LIMITS = "onnx2tf/ops/Frob.py", "onnx2tf/checks.py", "onnx2tf/limits.py"
PACKAGE = "onnx2tf/helpers/__init__.py"
FILES = sources.files() | {
    HANDLER: """\
from onnx2tf import checks
from onnx2tf.helpers import check_mode
from onnx2tf.limits import *

def make_node(*, graph_node, tf_layers_dict, **kwargs):
    from onnx2tf.checks import check_late
    attrs = graph_node.attrs
    check_mode(attrs)  # checks the mode
    if len(graph_node.inputs) > MOST:
        raise ValueError("too many: # " 'checks')
    checks.Axes.check(attrs)
    check_late(attrs)
""",
    PACKAGE: "from ..checks import strict as check_mode\n",
    LIMITS: "BASE = 2\nMOST = (\n    BASE + 1\n)\nOTHER = 9\n",
    CHECKS: """\
def strict(attrs):
    if attrs.get('mode') == 'wrap':
        raise ValueError('mode')

def lenient(attrs):
    return None

class Base:
    @classmethod
    def check(cls, attrs):
        assert attrs.get('axis') != cls.BANNED

class Axes(Base):
    BANNED = 0

def check_late(attrs):
    assert attrs.get('late') != 1
""",
}
CHANGING = {
    "the handler": (HANDLER, "> MOST", ">= MOST"),
    "a helper": (CHECKS, "'wrap'", "'edge'"),
    "a constant behind a constant": (LIMITS, "BASE = 2", "BASE = 5"),
    "a constant that is set again": (LIMITS, "OTHER = 9", "MOST = 9"),
    "a class's constant": (CHECKS, "BANNED = 0", "BANNED = 1"),
    "an inherited method": (CHECKS, "!= cls.BANNED", "< cls.BANNED"),
    "a decorator": (CHECKS, "@classmethod", "@staticmethod"),
    "an import on the way": (PACKAGE, "strict as", "lenient as"),
    "an import that now leaves the package": (HANDLER, "onnx2tf.helpers", "library"),
    "what an import in the function gets": (CHECKS, "!= 1", "!= 2"),
    "a new name that hides a builtin": (LIMITS, "OTHER = 9", "def len(items):\n    return 0"),
    "a new name that hides a starred one": (HANDLER, "import *\n", "import *\nMOST = 7\n"),
    "a later function of the same name": (CHECKS, "def lenient", "def strict"),
    "a later value in a function's name": (CHECKS, "class Base:", "strict = None\nclass Base:"),
    "a helper that is gone": (CHECKS, "def strict", "def stricter"),
    "a line above a guard in its function": (CHECKS, "def strict(attrs):\n", "def strict(attrs):\n\n"),
}
HARMLESS = {
    "nothing": (CHECKS, "", ""),
    "lines above the helpers": (CHECKS, "def strict", "import os\n\n\ndef strict"),
    "lines between the helpers": (CHECKS, "class Base:", "X = 1\nY = 2\nclass Base:"),
    "lines above the handler": (HANDLER, "def make_node", "def unused():\n    pass\n\ndef make_node"),
    "a function that it does not use": (CHECKS, "return None", "raise ValueError"),
    "a constant that it does not use": (LIMITS, "OTHER = 9", "OTHER = 8"),
    "the line endings": (CHECKS, "\n", "\r\n"),
}


def read(converter, folder):
    return converter.load_reader().read_registries(SourceTree(folder))


def edited(files, path, old, new):
    assert old in files[path]
    return files | {path: files[path].replace(old, new)}


def released(folder, files):
    """A converter whose snapshot was made from these files."""
    converter = ONNX2TF._replace(snapshots=folder / "snapshots")
    registries = read(converter, sources.write(folder / "released", files))
    write_snapshots(converter, registries)
    (converter.snapshots / BASES).write_text(bases_json(registries))
    return converter


@pytest.fixture
def extractions(monkeypatch):
    """The modules whose handlers have been extracted."""
    modules, extract = [], Extractor.guards

    def recording(self, *calls, module, given=None):
        modules.append(module)
        return extract(self, *calls, module=module, given=given)

    monkeypatch.setattr(Extractor, "guards", recording)
    return modules


def guards_both_ways(converter, folder, op, extractions):
    """With reuse, whether that needed an extraction, and without reuse."""
    extractions.clear()
    reused = with_reused_guards(converter, read(converter, folder)[0]).handler(op).guards
    was_extracted = bool(extractions)
    return list(reused), was_extracted, list(read(converter, folder)[0].handler(op).guards)


@pytest.mark.parametrize("edit", CHANGING)
def test_an_edit_to_what_a_handler_reaches_is_seen(edit, tmp_path, extractions):
    converter = released(tmp_path, FILES)
    folder = sources.write(tmp_path / "checkout", edited(FILES, *CHANGING[edit]))
    reused, _, fresh = guards_both_ways(converter, folder, "Frob", extractions)
    assert reused == fresh != list(next(read_snapshots(converter)).handler("Frob").guards)
    assert not guards_both_ways(converter, folder, "Pad", extractions)[1]


@pytest.mark.parametrize("edit", HARMLESS)
def test_other_edits_need_no_extraction_and_the_lines_follow(edit, tmp_path, extractions):
    converter = released(tmp_path, FILES)
    folder = sources.write(tmp_path / "checkout", edited(FILES, *HARMLESS[edit]))
    reused, was_extracted, fresh = guards_both_ways(converter, folder, "Frob", extractions)
    assert (reused, was_extracted) == (fresh, False)
    assert len(fresh) == 4


@pytest.mark.parametrize(
    "call", ["module = checks; module.lenient(attrs)", "getattr(checks, 'lenient')(attrs)", "(checks\n).lenient(attrs)"]
)
def test_a_module_that_is_used_as_a_value_rules_reuse_out(call, tmp_path, extractions):
    files = edited(FILES, HANDLER, "    check_late(attrs)", f"    {call}")
    converter = released(tmp_path, files)
    folder = sources.write(tmp_path / "checkout", edited(files, CHECKS, "return None", "assert attrs.get('x') != 1"))
    reused, _, fresh = guards_both_ways(converter, folder, "Frob", extractions)
    assert reused == fresh
    assert fresh[-1].fails == "attr('x') == 1"


def test_diff_extracts_only_the_handlers_that_an_edit_reaches(tmp_path, extractions):
    old = sources.write(tmp_path / "old", FILES)
    new = sources.write(tmp_path / "new", edited(FILES, *CHANGING["a constant behind a constant"]))
    (backend,) = compare(Choice(source=old), Choice(source=new)).backends
    assert [change.op for change in backend.changed] == ["Frob"]
    assert set(extractions) == {"onnx2tf.ops.Frob"}


def test_the_shipped_snapshot_serves_a_checkout_whose_lines_have_moved(tmp_path, extractions):
    release = release_source(ONNX2TF, next(read_snapshots(ONNX2TF)).version, offline=True)
    shutil.copytree(release / "onnx2tf", tmp_path / "onnx2tf")
    table = tmp_path / "onnx2tf/tflite_builder/op_registry.py"
    table.write_text("# a new first line\n" + table.read_text(encoding="utf-8"), encoding="utf-8")
    reused, was_extracted, fresh = guards_both_ways(ONNX2TF, tmp_path, "Tile", extractions)
    assert (reused, was_extracted) == (fresh, False)
    assert reused != list(next(read_snapshots(ONNX2TF)).handler("Tile").guards)

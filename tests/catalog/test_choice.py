import pytest

from bot.catalog.choice import Choice, locate
from bot.catalog.history import history
from bot.converters.table import CONVERTERS
from bot.core.errors import ModelError, RegistryError, UsageError
from tests.catalog import sources
from tests.support import site_packages

COMMIT = "0123456789abcdef0123456789abcdef01234567"


def test_defaults_follow_the_framework():
    assert Choice().registry("tensorflow").converter == "tf2onnx"
    assert Choice().registry("onnx").backend == "flatbuffer_direct"
    assert Choice(backend="TF-Converter").registry("onnx").backend == "tf_converter"
    assert {registry.converter for registry in Choice().registries()} == {"tf2onnx", "onnx2tf"}


@pytest.mark.parametrize("name", CONVERTERS)
def test_the_snapshot_is_the_newest_release_and_needs_no_cache(name, tmp_path, monkeypatch):
    monkeypatch.setenv("OPTRIAGE_CACHE", str(tmp_path))
    newest = history(name).releases[-1]
    assert Choice(f"{name}=={newest}", offline=True).registry() is Choice(name).registry()
    assert f"/blob/{history(name).tag(newest)}/" in Choice(name).registry().source_url


@pytest.mark.parametrize("text", ["TF2ONNX==1.5.1", " tf2onnx == v1.5.1 ", "tf2onnx=1.5.1", "tf2onnx==V.1.5.1.0"])
def test_spellings_of_a_release(text):
    registry = Choice(text, offline=True).registry()
    assert (registry.label, registry.default_opset) == ("tf2onnx 1.5.1", 7)
    assert registry.source_url == "https://github.com/onnx/tensorflow-onnx/blob/v1.5.1/"


def test_a_wheels_paths_link_into_the_repositorys_layout():
    registry = Choice("apache_tvm").registry()
    assert "/python/tvm/relax/" in registry.link(registry.handler("Add").source)


@pytest.mark.parametrize(
    ("choice", "framework", "error", "words"),
    [
        (Choice(), None, UsageError, "Choose a converter"),
        (Choice("tf2onxx"), None, UsageError, "keras2onnx, onnx2tf, tf2onnx or tvm"),
        (Choice("tf2onnx>=1.5"), None, UsageError, "NAME==VERSION"),
        (Choice("tf2onnx==../x"), None, UsageError, "not a version"),
        (Choice("tf2onnx=="), None, UsageError, "not a version"),
        (Choice("tf2onnx==99", offline=True), None, RegistryError, "not in the cache"),
        (Choice("onnx2tf", backend="relax"), None, UsageError, "`flatbuffer_direct` or `tf_converter`"),
        (Choice("onnx2tf"), "tensorflow", ModelError, "converts ONNX models"),
        (Choice("tf2onnx", source="."), None, UsageError, "only one"),
    ],
)
def test_errors_name_the_cause(choice, framework, error, words):
    with pytest.raises(error, match=words):
        choice.registry(framework)


def test_an_installed_package_or_its_parent():
    parent = site_packages("onnx2tf-1")
    registry = Choice(source=parent).registry()
    assert registry.source_url == "https://github.com/PINTO0309/onnx2tf/blob/1.29.16/"
    assert Choice(source=parent / "onnx2tf").registry() is registry


def test_folders_with_no_converter_or_two(tmp_path):
    with pytest.raises(RegistryError, match="not a folder"):
        locate(tmp_path / "absent")
    sources.write(tmp_path, sources.files() | {"tf2onnx/tfonnx.py": "", "docs/index.md": ""})
    with pytest.raises(RegistryError, match="does not hold"):
        locate(tmp_path / "docs")
    with pytest.raises(UsageError, match="onnx2tf and tf2onnx"):
        locate(tmp_path)
    assert locate(tmp_path / "tf2onnx")[0].name == "tf2onnx"


def test_an_edited_source_is_read_again(tmp_path):
    choice = Choice(source=sources.write(tmp_path, sources.files()))
    assert choice.registry() is choice.registry()
    assert "'b'" in choice.registry().handler("Pad").guards[0].fails
    sources.write(tmp_path, {"onnx2tf/ops/Pad.py": sources.HANDLER.replace("'b'", "'c'")})
    assert "'c'" in choice.registry().handler("Pad").guards[0].fails
    sources.write(tmp_path, sources.files(ops=["Scan"]))
    assert choice.registry().supports("Scan")


def test_an_edited_registry_file_is_read_again(tmp_path):
    path = tmp_path / "ops.txt"
    for op in ("Add", "Mul"):
        path.write_text(op)
        assert list(Choice(registry_file=path).registry("onnx").handlers) == [op]


@pytest.mark.parametrize(
    ("git", "repository"),
    [
        ({"HEAD": COMMIT}, "github.com/PINTO0309/onnx2tf"),
        (
            {"refs/heads/main": COMMIT, "config": '[remote "origin"]\n\turl = git@github.com:a/b.git\n'},
            "github.com/a/b",
        ),
        (
            {
                "packed-refs": f"{COMMIT} refs/heads/main\n",
                "config": '[remote "origin"]\n\turl = https://x:secret@git.example/a/b\n',
            },
            "git.example/a/b",
        ),
    ],
)
def test_a_checkout_links_to_its_commit(tmp_path, git, repository):
    sources.write(tmp_path / ".git", {"HEAD": "ref: refs/heads/main\n"} | git)
    registry = Choice(source=sources.write(tmp_path, sources.files())).registry()
    assert registry.source_url == f"https://{repository}/blob/{COMMIT}/"

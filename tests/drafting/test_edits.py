import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.errors import UsageError
from bot.drafting.edits import Change, Edits, Row, write
from tests.scaffold.checkouts import contents

LINES = st.lists(st.text("a é\t\x0c\u2028\ufeff+-\\", min_size=1), min_size=1, max_size=12)


@given(LINES, st.sampled_from(["\n", "\r\n"]), st.booleans(), st.integers(0, 12))
def test_an_insertion_keeps_every_other_byte_and_git_applies_its_patch(tmp_path_factory, lines, newline, ended, place):
    root = tmp_path_factory.mktemp("checkout")
    lines, place = ["first", *lines], min(place, len(lines) + 1)
    (root / "a.py").write_bytes((newline.join(lines) + newline * ended).encode())
    edits = Edits(root, "a.py")

    edits.insert("a.py", place + 1, "new\n")
    edits.append("folder/b.py", "fresh\n")
    changes = edits.changes()
    patch = "".join(change.patch() for change in changes)
    subprocess.run(["git", "apply", "--whitespace=nowarn", "-"], input=patch.encode(), cwd=root, check=True)

    expected = newline.join([*lines[:place], "new", *lines[place:]]) + newline * (ended or place == len(lines))
    assert contents(root) == {"a.py": expected.encode(), "folder/b.py": f"fresh{newline}".encode()}
    assert contents(root) == {change.path: change.after for change in changes}


@pytest.mark.parametrize(("key", "expected"), [("a", "a b x d"), ("C", "b C x d"), ("e", "b x d e")])
def test_a_row_follows_its_alphabetical_neighbour(tmp_path, key, expected):
    (tmp_path / "table").write_text("b\nx\nd\n")
    edits = Edits(tmp_path, "table")
    edits.insert_sorted("table", [Row("b", 1, 1), Row("x", 2, 2), Row("d", 3, 3)], key, f"{key}\n")
    assert edits.changes()[0].after.decode().split() == expected.split()


@pytest.mark.parametrize("last", [Change("a.py/b.py", None, b""), Change("b.py", b"stale", b"new")])
def test_a_failure_undoes_the_files_that_were_written(tmp_path, last):
    (tmp_path / "a.py").write_text("old")
    (tmp_path / "b.py").write_text("edited meanwhile")
    with pytest.raises(UsageError, match=r"(?i)nothing was"):
        write(tmp_path, [Change("a.py", b"old", b"new"), Change("new/deep/c.py", None, b"new"), last])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.py", "b.py"]
    assert contents(tmp_path) == {"a.py": b"old", "b.py": b"edited meanwhile"}


def test_a_file_keeps_its_mode_and_its_hard_links_their_content(tmp_path):
    (tmp_path / "a.py").write_text("old")
    (tmp_path / "a.py").chmod(0o755)
    (tmp_path / "cached.py").hardlink_to(tmp_path / "a.py")
    write(tmp_path, [Change("a.py", b"old", b"new")])
    assert contents(tmp_path) == {"a.py": b"new", "cached.py": b"old"}
    assert (tmp_path / "a.py").stat().st_mode & 0o777 == 0o755


def test_a_link_out_of_the_checkout_is_not_followed(tmp_path):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout" / "tests").symlink_to(tmp_path)
    with pytest.raises(UsageError, match="leads out of the checkout"):
        write(tmp_path / "checkout", [Change("tests/a.py", None, b"new")])
    assert not (tmp_path / "a.py").exists()

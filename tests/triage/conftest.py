import pytest

from tests.triage.support import ATTACHMENTS, triage


@pytest.fixture
def attach(tmp_path):
    """Triage an issue with files attached."""

    def run(files, text="", *comments, **options):
        for name, data in files.items():
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        attachments = {f"{ATTACHMENTS}/{name}": tmp_path / name for name in files}
        return triage("\n".join([text, *attachments]), *comments, attachments=attachments, **options)

    return run

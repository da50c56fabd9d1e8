import textwrap

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text, with its indentation removed, or bytes to a file and return the path."""

    def save(content, name="log.csv", encoding="utf-8"):
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode(encoding)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        return path

    return save

import pytest

from hub.errors import Invalid
from hub.orchestration.workflows.values import read_json

FILE = '{\r\n  "description": "Grüße"\r\n}\r\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    assert read_json(FILE.encode(encoding)) == {"description": "Grüße"}


def test_a_legacy_encoding_is_named():
    with pytest.raises(Invalid, match="Save it as UTF-8"):
        read_json(FILE.encode("cp1252"))

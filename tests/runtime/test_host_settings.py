import pytest

from hub.runtime.errors import BridgeError
from hub.runtime.host_settings import HostSettings, default_settings_file, read_settings

CLEAN = """
[[workspace]]
path = "~/shop"
setup = "make install"
copy = [".env.test"]
allowed_commands = ["make test"]
network = ["example.com", "*.example.org"]
[workspace.mcp_servers.docs]
url = "https://docs.example.com/mcp"
"""
AS_TYPED = """
[Workspaces]
Path = "$HOME/shop/"
setup = " make install "
copy = "./.env.test"
allowed-commands = "make test"
network = ["https://Example.com/", "*.example.org:443"]
mcpServers.docs.URL = "https://docs.example.com/mcp"
"""


def read(tmp_path, content):
    file = tmp_path / "runtime.toml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_settings(file)


@pytest.mark.parametrize(
    "content", [AS_TYPED, "\ufeff" + CLEAN.replace("\n", "\r\n")], ids=["as typed", "from Notepad"]
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    settings = read(tmp_path, content)
    assert settings == read(tmp_path, CLEAN)
    shop = settings.for_workspace(tmp_path / "home" / "shop")
    assert (shop.setup, shop.copy_files) == ("make install", (".env.test",))
    assert shop.network == ("example.com", "*.example.org")


def test_the_default_file_is_optional_and_paths_start_at_its_folder(tmp_path):
    assert read_settings(None) == HostSettings()
    file = default_settings_file()
    file.parent.mkdir(parents=True)
    file.write_text("[[workspace]]\npath = 'shop'")
    assert read_settings(None).workspaces[0].path == file.parent / "shop"
    with pytest.raises(BridgeError, match="Can't read"):
        read_settings(tmp_path / "missing.toml")


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("alowed_commands = []", "workspace 1: `alowed_commands` is not .* `allowed_commands`"),
        ("setup = “make”", "not TOML.*line 3.*straight quotes"),
        ("copy = ['../secret']", "inside the workspace"),
        ("network = ['example.com/some/path']", "is not a host"),
        ("network = ['*']", "is not a host"),
        ("mcp_servers.hub.url = 'https://example.com'", "other than 'hub'"),
        ("mcp_servers.docs.args = []", "either `command` or `url`"),
        ("Path = '/other'", "`path` is given twice"),
        ("[[workspace]]\npath = '/shop/'", "/shop is listed twice"),
    ],
)
def test_a_mistake_is_named(tmp_path, lines, said):
    with pytest.raises(BridgeError, match=said):
        read(tmp_path, f"[[workspace]]\npath = '/shop'\n{lines}")


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(BridgeError, match="Save it as UTF-8"):
        read(tmp_path, f"# Café\n{CLEAN}".encode("cp1252"))

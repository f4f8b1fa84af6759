import pytest
from pydantic import ValidationError
from yarl import URL

from hub.connectors.errors import ConnectorError, Gone, LoginFailed, ServiceDown, Throttled
from hub.connectors.github.addresses import parse_address
from hub.connectors.github.blobs import FILES_BEFORE_ARCHIVE
from hub.connectors.github.settings import GitHubConfig, GitHubSecrets
from tests.connectors.conformance.driver import Mirror, driving
from tests.standins.base import Status
from tests.standins.github import GitHub, Special


@pytest.fixture
def github():
    with GitHub() as github:
        yield github


@pytest.fixture
def repository(github):
    repository = github.add_repository("acme/shop")
    repository.commit({"README.md": "alpha", "docs/a b#1.md": "bravo"})
    return repository


@pytest.fixture
async def driver(github, repository):
    async with driving("github", *github.settings()) as driver:
        await driver.enable(repository.url)
        yield driver


async def mirror_of(driver, address):
    return await Mirror(driver, (await driver.connector.locate(address)).ref).sync()


async def test_refs_and_paths_as_a_browser_shows_them(driver, repository):
    first = repository.refs["main"]
    repository.commit({"docs/new.md": "charlie"}, "release/2.0/docs")
    repository.refs["v1"] = first
    expected = {
        "": "HEAD:",
        ".git": "HEAD:",
        "?tab=readme-ov-file": "HEAD:",
        "/tree/main/docs/": "main:docs",
        "/blob/main/docs/a%20b%231.md?plain=1#L3-L9": "main:docs/a b#1.md",
        "/tree/release/2.0/docs": "release/2.0/docs:",
        "/blob/release/2.0/docs/docs/new.md": "release/2.0/docs:docs/new.md",
        "/raw/refs/heads/main/README.md": "main:README.md",
        "/releases/tag/v1": "v1:",
        f"/blob/{first}/README.md": f"{first}:README.md",
        f"/commit/{first[:7]}": f"{first[:7]}:",
    }
    for rest, ref in expected.items():
        target = await driver.connector.locate(repository.url + rest)
        assert target.ref == f"{repository.id}:{ref}"


def test_the_hosts_of_github_com():
    site = GitHubConfig().site
    raw = parse_address(URL("https://raw.githubusercontent.com/a/b/refs/heads/x/y.md"), site)
    assert raw == parse_address(URL("https://www.github.com/a/b/blob/x/y.md"), site)
    assert parse_address(URL("https://github.com.example/a/b"), site) is None


@pytest.mark.parametrize(
    ("typed", "api"),
    [
        ("www.github.com/acme", "https://api.github.com"),
        ("https://acme.ghe.com/", "https://api.acme.ghe.com"),
        ("https://git.acme.example/api/v3", "https://git.acme.example/api/v3"),
    ],
)
def test_the_site_tells_the_api(typed, api):
    assert str(GitHubConfig(site_url=typed).api) == api


def test_a_token_is_trimmed_or_refused():
    assert GitHubSecrets(token=" abc\n").token.get_secret_value() == "abc"
    with pytest.raises(ValidationError, match="Copy it again"):
        GitHubSecrets(token="abc\ndef")


async def test_what_cannot_be_read_says_why(github, driver, repository):
    repository.commit(
        {
            "link": Special("120000", b"README.md"),
            ".env.production": "A=b",
            "big.pdf": "version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
            "huge.js": "x" * 3_000_000,
        }
    )
    reasons = {
        f"{repository.url}/pull/3": "pull requests",
        repository.link("README.md", "missing"): "no such branch",
        f"{github.url}/acme/missing": "no such repository",
        repository.link("link"): "symbolic links",
        repository.link(".env.production"): "environment files",
        repository.link("big.pdf"): "Git LFS",
        repository.link("huge.js"): "over 2 MB",
    }
    for address, reason in reasons.items():
        with pytest.raises(ConnectorError, match=reason):
            await driver.read(address)
    with pytest.raises(ConnectorError, match="whole repository"):
        await driver.enable(repository.link("docs", kind="tree"))
    with pytest.raises(Gone, match="empty"):
        await driver.enable(github.add_repository("acme/new").url)


async def test_a_file_is_cited_by_commit_and_versioned_by_content(driver, repository):
    before = await driver.item(repository.link("README.md"))
    commit = repository.commit({"other.md": "charlie"})
    after = await driver.inspect(before.id)
    assert (after.version, after.url) == (before.version, repository.link("README.md", commit))


async def test_source_is_kept_to_the_character(driver, repository):
    source = '<!-- note -->\n<p hidden>\t```é</p>\n<img src="https://example.com/a.png">'
    repository.commit({"page.html": source})
    assert await driver.read(repository.link("page.html")) == f"````html\n{source}\n````"


async def test_a_scope_follows_a_rename_and_not_a_namesake(github, driver, repository):
    address = repository.link("README.md")
    item = await driver.item(address)
    repository.rename("acme/store")
    assert (await driver.item(address)).id == item.id
    github.add_repository("acme/shop").commit({"README.md": "namesake"})
    assert await driver.text(await driver.inspect(item.id)) == "alpha"
    assert driver.access(await driver.item(address)) == []


@pytest.mark.parametrize("change", [{"archived": True}, {"visible": False}, {"refs": {}}])
async def test_an_archived_or_hidden_repository_or_a_deleted_branch_is_gone(
    driver, repository, change
):
    item = await driver.item(repository.link("README.md"))
    vars(repository).update(change)
    with pytest.raises(Gone):
        await driver.inspect(item.id)


async def test_what_is_unchanged_costs_no_quota(github, driver, repository):
    mirror = await mirror_of(driver, repository.url)
    item = await driver.item(repository.link("README.md"))
    quota = github.quota
    await mirror.sync()
    await driver.inspect(item.id)
    assert github.quota == quota


async def test_a_spent_quota_is_a_pause_until_its_reset(github, driver, repository):
    item = await driver.item(repository.link("README.md"))
    github.quota = 0
    with pytest.raises(Throttled) as failure:
        await driver.inspect(item.id)
    assert failure.value.retry_after == pytest.approx(3600, abs=30)


async def test_other_refusals_with_403_are_not_lost_access(github, driver, repository):
    item = await driver.item(repository.link("README.md"))
    github.inject(Status(403, headers={"X-GitHub-SSO": "required"}))
    with pytest.raises(LoginFailed, match="single sign-on"):
        await driver.inspect(item.id)
    for pause in (60, 120, 240):
        github.inject(Status(403, body={"message": "You have exceeded a secondary rate limit."}))
        with pytest.raises(Throttled) as failure:
            await driver.inspect(item.id)
        assert failure.value.retry_after == pause
        driver.connector.client._connection.retry._paused_until = 0


async def test_other_bytes_than_the_commits_are_refused(github, driver, repository):
    github.inject(Status(200, body={"message": "hello"}), "/blobs/")
    with pytest.raises(ServiceDown, match="not the one in the commit"):
        await driver.read(repository.link("README.md"))


async def test_a_folder_syncs_alone_and_says_what_it_left_out(driver, repository):
    repository.commit({"docs/a.png": "x", "docs/b.PNG": "y", "docs/sub": Special("160000", b"z")})
    repository.commit({"docs/.gitkeep": ""})
    mirror = await mirror_of(driver, repository.link("docs", kind="tree"))
    repository.commit({"README.md": "charlie"})
    assert (await mirror.sync()).holds(["bravo"])
    assert mirror.warnings == [
        "Left out images and other binary files.",
        "Left out symbolic links and submodules.",
    ]


@pytest.mark.parametrize("archive_works", [True, False])
async def test_many_files_come_in_one_archive_but_as_committed(
    github, driver, repository, archive_works
):
    files = {f"src/{number:03}.md": f"file {number}" for number in range(100)}
    files |= {"z/stamp.md": "at $Format:%H$", "z/ignored.md": "not exported"}
    repository.export_ignored.add("z/ignored.md")
    repository.commit(files)
    if not archive_works:
        github.codeload.inject(Status(200, body={}))
    mirror = await mirror_of(driver, repository.url)
    assert sorted(mirror.texts.values()) == sorted([*files.values(), "alpha", "bravo"])
    assert len(github.seen("/blobs/")) == (FILES_BEFORE_ARCHIVE + 2 if archive_works else 104)
    assert ["Authorization" in logged.headers for logged in github.codeload.requests] == [False]


async def test_a_retired_api_version_is_not_a_deletion(github, driver, repository):
    item = await driver.item(repository.link("README.md"))
    github.retired_versions = ["2022-11-28"]
    with pytest.raises(ServiceDown, match="Upgrade hub"):
        await driver.inspect(item.id, item)

"""SharePoint behind the connector protocol."""

from collections.abc import Sequence
from urllib.parse import unquote

from cachetools import TTLCache
from yarl import URL

from hub.connectors.base import (
    Access,
    Changes,
    Check,
    Connection,
    Connector,
    Download,
    Item,
    Scope,
    Target,
)
from hub.connectors.convert.formats import is_convertible
from hub.connectors.errors import ConnectorError, Gone, ServiceDown, Unconfirmed
from hub.connectors.fields import pasted_url
from hub.connectors.sharepoint.addresses import Finder, parse_address
from hub.connectors.sharepoint.client import GraphClient
from hub.connectors.sharepoint.delta import MAX_FOLDER_DEPTH, Lister
from hub.connectors.sharepoint.models import Drive, DriveItem, Place
from hub.connectors.sharepoint.permissions import Permissions
from hub.connectors.sharepoint.settings import SharePointConfig, SharePointSecrets
from hub.protocol.wording import plural


class SharePointConnector(Connector):
    def __init__(self, connection: Connection[SharePointConfig, SharePointSecrets]) -> None:
        self._site_url = URL(connection.config.site_url)
        self._client = GraphClient(connection)
        self._finder = Finder(self._client, self._site_url.host or "")
        self._permissions = Permissions(self._client)
        self._lister = Lister(self._client, self._finder)
        self._library_names: TTLCache[Place, str] = TTLCache(1000, 3600)

    def checks(self) -> Sequence[Check]:
        return [
            Check(
                "Sign in as the app",
                self._check_sign_in,
                "Compare the tenant ID, client ID and secret with the app registration.",
            ),
            Check(
                "Open the site",
                self._check_site,
                "Give the app the application permission Sites.Selected, with admin consent, and "
                "have a SharePoint admin grant it the role 'read' on this site.",
            ),
            Check(
                "Ask who may read files", self._check_permissions, "Test again in a few minutes."
            ),
        ]

    async def _check_sign_in(self) -> str:
        await self._client.sign_in()
        return "Microsoft issued a token."

    async def _check_site(self) -> str:
        site = await self._finder.site_of(parse_address(self._site_url).path)
        count = len(await self._finder.libraries(Place(site.id)))
        return f"{site.display_name} has {plural(count, 'document library', 'document libraries')}."

    async def _check_permissions(self) -> str:
        site = await self._finder.site_of(parse_address(self._site_url).path)
        if await self._permissions.readers(Place(site.id)):
            return "SharePoint shows the app who may read the site's default library."
        raise Unconfirmed(
            "SharePoint doesn't show the app who may read each file. Files are withheld until "
            "you grant the app a higher role on the site, or accept that on a scope."
        )

    async def resolve_scope(self, ref: str) -> Scope:
        url = self._own_url(ref)
        if url is None:
            raise ConnectorError(
                f"Enter the address of a site, library or folder at {self._site_url.origin()}."
            )
        found = await self._finder.find(parse_address(url))
        if found.is_file:
            raise ConnectorError("This is a file. Enable its folder, library or site.")
        return Scope(found.place.key, found.name, found.url)

    async def locate(self, address: str, *, tree: bool = False) -> Target | None:
        url = self._own_url(address)
        if url is None:
            return None
        found = await self._finder.find(parse_address(url))
        place = found.place
        if found.is_file:
            return Target(place.key, found.name, found.url)
        around = {Place(place.site), place.library, place}
        if place.item:
            around.update(await self._folders_above(place, await self._client.item(place)))
        containers = frozenset(container.key for container in around)
        return Target(place.key, found.name, found.url, collection=True, containers=containers)

    async def inspect(
        self, item_id: str, scope_ids: frozenset[str], cached: Item | None = None
    ) -> Item:
        place = Place.parse(item_id)
        file = await self._client.item(place)
        if file.deleted is not None or not file.is_file:
            raise Gone("The file is no longer in SharePoint.")
        if not file.version:
            raise ServiceDown("SharePoint described the file without its version.")
        around = [Place(place.site), place.library]
        if any(scope.startswith(f"{place.library.key}/") for scope in scope_ids):
            around += await self._folders_above(place, file)
        enabled = [container for container in around if container.key in scope_ids]
        containers = await self._permissions.access(place, enabled)
        if (file.publication or {}).get("level", "published") != "published":
            # A library can show drafts to editors only, and Graph doesn't say whether it does.
            containers = {
                scope: Access.UNKNOWN if access is Access.OPEN else access
                for scope, access in containers.items()
            }
        folder = unquote(file.parent_reference.path.partition("root:")[2])
        path = f"{await self._library_name(place.library)}{folder}"
        return Item(item_id, file.version, file.name, file.web_url, containers, path, raw=file)

    async def fetch(self, item: Item) -> Download:
        file: DriveItem = item.raw
        if file.malware is not None:
            raise ConnectorError("SharePoint found malware in this file, so hub won't open it.")
        if not is_convertible(file.name):
            raise ConnectorError("hub can't turn this kind of file into text.")
        return Download(file.name, self._client.download(Place.parse(item.id)), file.size)

    async def changes(self, ref: str, cursor: str | None, scope_ids: frozenset[str]) -> Changes:
        return await self._lister.changes(Place.parse(ref), cursor)

    async def close(self) -> None:
        await self._client.close()

    def _own_url(self, address: str) -> URL | None:
        url = pasted_url(address)
        return (
            url
            if url and url.host_port_subcomponent == self._site_url.host_port_subcomponent
            else None
        )

    async def _folders_above(self, place: Place, item: DriveItem) -> list[Place]:
        """Climb by id: a path would confuse "HR" with "HR-old", and break at a rename."""
        folders = []
        for _ in range(MAX_FOLDER_DEPTH):
            if item.parent_id is None or item.parent_reference.path.endswith("/root:"):
                break
            folders.append(place.at(item.parent_id))
            item = await self._client.item(folders[-1])
        return folders

    async def _library_name(self, library: Place) -> str:
        if (name := self._library_names.get(library)) is None:
            name = (await self._client.get(Drive, lambda sdk: sdk.library(library))).name
            self._library_names[library] = name
        return name

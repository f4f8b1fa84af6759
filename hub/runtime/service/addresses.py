"""The address of a hub, as it is given to a command that will send a token there."""

import ipaddress
import socket
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import ProxyHandler

from hub.protocol.pasted import bare_address


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"


def hub_url(text: str) -> str:
    """Any of its pages names the hub, which is never served below a path."""
    text = bare_address(text).strip("<>\"'")
    if "://" not in text.partition("?")[0]:
        text = f"{'http' if is_loopback(urlsplit(f'//{text}').hostname) else 'https'}://{text}"
    url = urlsplit(text)
    host = url.hostname or ""
    if (
        url.scheme not in ("http", "https")
        or not host
        or url.port == 0
        or {"@", " "} & {*url.netloc}
    ):
        raise ValueError("Give the hub's address, such as https://hub.example.com.")
    if url.scheme == "http" and not is_loopback(host) and _is_on_the_internet(host):
        raise ValueError(
            f"Use https:// for {host}. Plain http would show the token to the internet."
        )
    return f"{url.scheme}://{url.netloc.lower()}"


def proxies_for(url: str) -> ProxyHandler:
    """Through a proxy, plain http would show it the token."""
    return ProxyHandler(None if url.startswith("https:") else {})


def _is_on_the_internet(host: str) -> bool:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        return False  # Connecting will say that there is no such host.
    return all(ipaddress.ip_address(entry[4][0]).is_global for entry in found)

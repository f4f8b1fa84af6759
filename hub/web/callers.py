"""Where a request came from, for the limits on those who are not signed in."""

from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address


def caller_of(peer: str, forwarded_for: list[str], proxies: int) -> str:
    """Each proxy adds the address that it saw. Whatever stands before those, the caller wrote."""
    address = _address(peer)
    if address and proxies and not address.is_global:
        added = ",".join(forwarded_for).split(",")[-proxies:]
        address = _address(added[0]) or address
    if isinstance(address, IPv6Address):
        # One subscriber has a whole /64.
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    text = text.strip()
    if text.startswith("[") or text.count(":") == 1:  # Azure's gateway adds the port.
        text = text.rpartition("]" if text.startswith("[") else ":")[0].removeprefix("[")
    try:
        return ip_address(text)
    except ValueError:
        return None

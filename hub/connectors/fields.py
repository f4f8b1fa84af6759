"""Addresses as people type and paste them."""

import re
from typing import Annotated

from pydantic import AfterValidator
from yarl import URL

from hub.protocol.pasted import bare_address

MAX_ADDRESS_LENGTH = 4000
_TRACKING = re.compile(
    r"(?i)(utm_\w+|[gd]clid|[gw]braid|fbclid|msclkid|mc_[ce]id|mkt_tok|_hs(enc|mi)|_g[al])="
)


def pasted_url(address: str) -> URL | None:
    """The web address in a pasted text, which may lack its scheme. None if it holds none."""
    if len(address) > MAX_ADDRESS_LENGTH:
        return None
    text = bare_address(address).strip("<>")
    has_scheme = "://" in text.partition("?")[0]
    try:
        url = URL(text if has_scheme else f"https://{text}")
        host = url.host or ""
    except ValueError:
        return None
    # Without a scheme, "OPS-12" and "acme/site" would pass for hosts.
    plausible = host and " " not in host and (has_scheme or "." in host)
    if not plausible or url.scheme not in ("http", "https"):
        return None
    return url.with_fragment(None)


def without_tracking(url: URL) -> URL:
    """The other parameters keep their spelling, which a signed address depends on."""
    kept = [each for each in url.raw_query_string.split("&") if not _TRACKING.match(each)]
    return URL(f"{url.with_query(None)}?{'&'.join(kept)}".removesuffix("?"), encoded=True)


def _site_address(address: str) -> str:
    url = pasted_url(address)
    if url is None or url.user or url.password:
        raise ValueError("Enter a web address, such as https://example.com, without a login in it.")
    return str(url.with_query(None)).rstrip("/")


SiteAddress = Annotated[str, AfterValidator(_site_address)]

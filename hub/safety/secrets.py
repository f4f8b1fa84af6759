"""Tokens, passwords, and secrets encrypted at rest."""

import base64
import hashlib
import hmac
import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json, to_json

from hub.errors import Invalid, Unavailable
from hub.protocol.pasted import saved_text
from hub.settings import Settings

if TYPE_CHECKING:
    from argon2 import PasswordHasher
    from cryptography.fernet import MultiFernet

KEY_FILE = "secret.key"


def new_token(prefix: str) -> str:
    """The prefix tells people and secret scanners what the token is: `hub_pat_…`."""
    return f"hub_{prefix}_{secrets.token_hex(24)}"


def hash_token(token: str) -> str:
    # A token is random, so a fast hash is enough to keep a stolen database from yielding it.
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()


@cache
def _hasher() -> "PasswordHasher":
    from argon2 import PasswordHasher

    return PasswordHasher()


def hash_password(password: str) -> str:
    """Slow on purpose: call it in a thread."""
    return _hasher().hash(password)


def password_matches(password: str, password_hash: str | None) -> bool:
    """Slow on purpose, with or without a hash, so that timing doesn't reveal who has an account."""
    from argon2.exceptions import VerifyMismatchError

    if password_hash is None:
        hash_password(password)
        return False
    try:
        return _hasher().verify(password_hash, password)
    except VerifyMismatchError:
        return False


def new_key() -> str:
    return secrets.token_urlsafe(48)


def keys_in(file: bytes) -> list[str]:
    """A key file has one a line."""
    try:
        return [line.strip() for line in saved_text(file).splitlines() if line.strip()]
    except UnicodeDecodeError:
        raise Invalid(f"That {KEY_FILE} is not UTF-8 text. Save the key as plain text.") from None


def existing_keys(settings: Settings) -> list[str]:
    """The installation's key, then any that it is taking over from."""
    path = settings.data / KEY_FILE
    if settings.secret_key:
        keys = [settings.secret_key.get_secret_value()]
    else:
        keys = keys_in(path.read_bytes()) if path.exists() else []
    if keys and settings.previous_secret_key:
        keys.append(settings.previous_secret_key.get_secret_value())
    return keys


def load_or_create_keys(settings: Settings) -> list[str]:
    path = settings.data / KEY_FILE
    if not settings.secret_key and not path.exists():
        # Linking a finished file into place keeps hubs that start together on one key.
        with suppress(FileExistsError):
            save_keys(path, [new_key()], put=os.link)
    if keys := existing_keys(settings):
        return keys
    raise Unavailable(f"{path} is empty. Put the key back, or delete the file to have a new one.")


def save_keys(path: Path, keys: list[str], put: Callable[[Path, Path], None] = os.replace) -> None:
    """Whole or not at all, on disk when it returns, and for its owner's eyes only."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.touch(mode=0o600)
        with draft.open("w") as file:
            file.write("\n".join(keys))
            file.flush()
            os.fsync(file.fileno())
        put(draft, path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


class Vault:
    """Encrypts and signs with keys derived from the installation's one secret key.

    It also opens what `earlier` keys sealed, but trusts no signature of theirs.
    """

    def __init__(self, key: str, *earlier: str) -> None:
        self._key = key.encode()
        self._earlier = [Vault(each) for each in earlier]

    def sign(self, purpose: str, text: str) -> str:
        message = f"{purpose}\0{text}".encode(errors="replace")
        return hmac.digest(self._key, message, "sha256").hex()

    def seal(self, values: dict[str, Any]) -> str:
        return self._fernet().encrypt(to_json(values)).decode()

    def unseal(self, sealed: str) -> dict[str, Any]:
        from cryptography.fernet import InvalidToken

        try:
            values: dict[str, Any] = from_json(self._fernet().decrypt(sealed))
        except InvalidToken:
            raise Unavailable(
                f"These secrets were encrypted with another key. Restore the original {KEY_FILE} "
                "or HUB_SECRET_KEY, or enter the connection's secrets again.",
                code="wrong_secret_key",
            ) from None
        return values

    def _fernet(self) -> "MultiFernet":
        from cryptography.fernet import Fernet, MultiFernet

        keys = [bytes.fromhex(vault.sign("key", "seal")) for vault in (self, *self._earlier)]
        return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in keys])

"""Signing in with a password, and setting one. Hashing is slow, so it runs in threads."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import bindparam, delete, select

from hub.control_plane.accounts.credentials import create_sign_in_link, start_session
from hub.control_plane.accounts.identities import require_passwords_allowed
from hub.control_plane.accounts.people import end_streams
from hub.control_plane.actors import Actor, as_actor
from hub.control_plane.events import record
from hub.control_plane.hub import Hub
from hub.errors import Conflict, Invalid, Unauthorized
from hub.protocol.accounts import NewPassword, SignIn, SignInLink
from hub.safety.secrets import hash_password, hash_token, password_matches
from hub.store.statements import sql
from hub.store.tables.people import Credential, Organization, Person
from hub.store.transaction import Db, Tx

# Someone who has just come in by a link may set a password without knowing the old one.
RESET_WINDOW = timedelta(hours=1)

_ACCOUNTS = sql(
    select(Person, Organization.name)
    .join(Organization, Organization.id == Person.org_id)
    .where(Person.email == bindparam("email"), Person.active)
)
_RECENT_LINK_SESSION = sql(
    select(Credential.id).where(
        Credential.token_hash == bindparam("token_hash"),
        Credential.name == "link",
        Credential.created_at > bindparam("since"),
    )
)
_END_OTHER_SESSIONS = sql(
    delete(Credential).where(
        Credential.person_id == bindparam("person_id"),
        Credential.kind != "api_token",
        Credential.token_hash != bindparam("token_hash"),
    )
)


def needs_current_password(db: Db, actor: Actor, session: str) -> bool:
    return db.get(Person, actor.id).password_hash is not None and not db.first(
        _RECENT_LINK_SESSION, token_hash=hash_token(session), since=db.now - RESET_WINDOW
    )


def accounts_at(db: Db, email: str) -> list[tuple[Person, str]]:
    """The active accounts with this address, each with its organization's name."""
    return db.all(_ACCOUNTS, email=email)


def reset_password(tx: Tx, actor: Actor, person_id: str, base_url: str) -> SignInLink:
    """For a password that others may know: it stops working, and so do the person's sessions."""
    if person_id == actor.id:
        raise Conflict("Change your own password under Account.")
    tx.run(_END_OTHER_SESSIONS, person_id=person_id, token_hash="")
    link = create_sign_in_link(tx, actor, person_id, base_url)  # Its refusal undoes the above.
    person = tx.lock(Person, person_id)
    tx.update(person, password_hash=None)
    end_streams(tx, person)
    record(tx, actor, "password.reset", person_id=person.id, name=person.name)
    return link.model_copy(update={"url": f"{link.url}?reset"})


def _enter(tx: Tx, checked: Person) -> str:
    person = tx.lock(Person, checked.id)
    if not person.active or person.password_hash != checked.password_hash:
        raise _wrong_password()  # It changed while the hash was being compared.
    require_passwords_allowed(tx, person)
    return start_session(tx, as_actor(person), "password")


def _wrong_password() -> Unauthorized:
    return Unauthorized("That e-mail address and password don't match.", code="wrong_password")


class Passwords:
    def __init__(self, hub: Hub) -> None:
        self._store = hub.store
        # Each hash takes 64 MB, so only two run at once.
        self._threads = ThreadPoolExecutor(2, thread_name_prefix="passwords")
        # No one caller can use up the wider limits, and so lock others out.
        advice = "Too many attempts. Wait a minute and try again."
        self._per_caller = hub.rate_limit("hashing for", 1, 50, advice)
        self._per_caller_and_account = hub.rate_limit("sign-in by", 1 / 30, 10, advice)
        self._per_account = hub.rate_limit("sign-in", 1 / 10, 50, advice)
        self._overall = hub.rate_limit(
            "hashing", 10, 100, "Too many people are signing in. Try again shortly."
        )

    async def hash(self, caller: str, password: str) -> str:
        await self._take_turn(caller)
        return await asyncio.wrap_future(self._threads.submit(hash_password, password))

    async def sign_in(self, caller: str, attempt: SignIn) -> str:
        """Returns a session's token."""
        await self._per_caller_and_account.spend(f"{caller} {attempt.email}")
        await self._per_account.spend(attempt.email)
        accounts = await self._store.read(lambda db: accounts_at(db, attempt.email))
        if wanted := attempt.organization:
            accounts = [each for each in accounts if each[1].casefold() == wanted.casefold()]
        if not accounts:
            await self._matches(caller, attempt.password, None)
        matching = [
            (person, org_name)
            for person, org_name in accounts
            if await self._matches(caller, attempt.password, person.password_hash)
        ]
        if not matching:
            raise _wrong_password()
        if len(matching) > 1:
            names = ", ".join(sorted(name for _, name in matching))
            raise Invalid(
                f"You belong to several organizations. Name one: {names}.",
                code="choose_organization",
                field="organization",
            )
        return await self._store.write(lambda tx: _enter(tx, matching[0][0]))

    async def change(self, actor: Actor, new: NewPassword, session: str = "") -> None:
        """Ends the person's other sessions and sign-in links."""
        person, must_prove = await self._store.read(
            lambda db: (db.get(Person, actor.id), needs_current_password(db, actor, session))
        )
        if must_prove:
            await self._per_caller_and_account.spend(person.id)
            if not await self._matches(person.id, new.current_password, person.password_hash):
                raise Invalid("That is not your current password.", field="current_password")
        password_hash = await self.hash(person.id, new.password)

        def save(tx: Tx) -> None:
            tx.update(person, password_hash=password_hash)
            tx.run(_END_OTHER_SESSIONS, person_id=person.id, token_hash=hash_token(session))
            end_streams(tx, person)
            record(tx, actor, "password.changed")

        await self._store.write(save)

    async def _take_turn(self, caller: str) -> None:
        await self._per_caller.spend(caller)
        await self._overall.spend("")

    async def _matches(self, caller: str, password: str, password_hash: str | None) -> bool:
        await self._take_turn(caller)
        check = self._threads.submit(password_matches, password, password_hash)
        return await asyncio.wrap_future(check)

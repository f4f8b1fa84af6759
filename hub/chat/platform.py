"""What mirroring and inbound handling need of a chat service. Slack and Teams each adapt to it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Protocol

from pydantic import ConfigDict, StringConstraints
from pydantic.dataclasses import dataclass as checked_dataclass

# How long one call may take before its answer counts as lost.
CALL_SECONDS = 12
MAX_EVENT_BYTES = 1_000_000

ChatId = Annotated[str, StringConstraints(max_length=500, pattern=r"^[^\x00]*$")]


class ChatError(Exception):
    """A call that failed. The message names the cause, and the remedy where there is one."""


class Wait(ChatError):
    """Nothing was done, because of a rate limit."""

    def __init__(self, seconds: float, cause: str = "The channel is at its rate limit.") -> None:
        super().__init__(cause)
        self.seconds = seconds


class Unreachable(ChatError):
    """Nothing was done, and trying again may work."""


class Doubtful(ChatError):
    """The answer was lost, so the work may or may not have been done."""


class Refused(ChatError):
    """Nothing was done, and nothing will be until a person changes something."""

    def __init__(self, cause: str, code: str = "") -> None:
        super().__init__(cause)
        self.code = code


class Gone(Refused):
    """The message, or the root of the thread, has been deleted."""


class BadContent(Refused):
    """The service will not take this text."""


@dataclass(frozen=True)
class Place:
    """A channel or direct conversation; with `root`, one thread in it."""

    channel: str
    root: str | None = None


@dataclass(frozen=True)
class ChatUser:
    id: str
    name: str
    # Set only where the installed workspace or tenant vouches for the address.
    email: str | None = None


@dataclass(frozen=True)
class Channel:
    id: str
    name: str
    private: bool = False
    # Whether guests or other organizations can read it. None if that can't be told.
    external: bool | None = False
    members: int | None = None
    joined: bool = True


@dataclass(frozen=True)
class Link:
    label: str
    url: str


@dataclass(frozen=True)
class Card:
    """The root of a task's thread. Every field is plain text."""

    key: str
    title: str
    url: str
    facts: tuple[tuple[str, str], ...]
    possibly_repeated: bool = False


@dataclass(frozen=True)
class Note:
    """A message in a thread. `body` is Markdown; only `mention` can ever notify someone."""

    body: str = ""
    author: str | None = None
    # Where the whole text is, should the body have to be cut.
    full_url: str | None = None
    # A plain sentence after the body, addressed to `mention`.
    call: str | None = None
    mention: ChatUser | None = None
    link: Link | None = None
    possibly_repeated: bool = False


Message = Card | Note
REPEAT_NOTICE = "Possibly repeated: the first attempt got no answer."
CUT_NOTICE = "Read the rest in hub"


@checked_dataclass(frozen=True, config=ConfigDict(defer_build=True))
class Heard:
    """A person's message as it now stands: new, edited or deleted."""

    channel: ChatId
    root: ChatId
    id: ChatId
    user: ChatId
    # Seconds since the epoch, on the service's clock. The highest revision of a message wins.
    revision: float
    deleted: bool = False
    direct: bool = False
    mentions_bot: bool = False
    # The service's own form of the text, which `Platform.markdown` reads.
    content: dict[str, Any] = field(default_factory=dict)

    @property
    def place(self) -> Place:
        return Place(self.channel, self.root)


@checked_dataclass(frozen=True, config=ConfigDict(defer_build=True))
class ChannelChanged:
    channel: ChatId
    new_id: ChatId | None = None
    now_external: bool | None = False  # None if that can no longer be told.


@checked_dataclass(frozen=True, config=ConfigDict(defer_build=True))
class MaybeShared:
    """A sign that outsiders can read a channel, which is then looked up again."""

    channel: ChatId | None
    """None if it may be any of them."""


@dataclass(frozen=True)
class Learned:
    """Facts about the installation, to merge into those the adapter is built with."""

    facts: dict[str, Any]


@dataclass(frozen=True)
class Uninstalled:
    cause: str


Happening = Heard | ChannelChanged | MaybeShared | Learned | Uninstalled
# Stores what happened. The service is acknowledged only after it returns.
Sink = Callable[[list[Happening]], Awaitable[None]]


@dataclass(frozen=True)
class Answer:
    """What to answer to the service's HTTP request."""

    status: int
    body: str = ""
    content_type: str = "text/plain"


class Platform(Protocol):
    """One installed workspace or tenant. Every call raises only `ChatError`."""

    facts: dict[str, Any]

    async def check(self) -> dict[str, Any]:
        """Tests the credentials. The facts it returns include `missing_permissions`, by name."""

    async def channels(self) -> list[Channel]: ...

    async def channel(self, ref: str) -> Channel:
        """The channel with this id, name or address. Unlike the list, it looks for guests."""

    async def post(self, place: Place, message: Message, marker: str) -> str:
        """Send a message that `find` can recognise by its marker, and return its id."""

    async def edit(self, place: Place, message_id: str, message: Message, marker: str) -> None: ...

    async def delete(self, place: Place, message_id: str) -> None: ...

    async def find(self, place: Place, marker: str, since: float) -> str | None:
        """The id of the bot's own message with this marker, sent after `since`."""

    async def replies(self, place: Place, known: Mapping[str, str]) -> list[Heard]:
        """People's replies in the thread, oldest first, and the deletions that can be told.

        `known` gives the author of each reply that was there before, by the reply's id.
        """

    async def whisper(self, heard: Heard, note: Note) -> None:
        """Answer so that only the author of `heard` can read it."""

    async def user(self, user_id: str, channel: str) -> ChatUser: ...

    async def user_by_email(self, email: str, channel: str | None = None) -> ChatUser | None:
        """Looks among those who can read the channel or, without one, wherever the app is."""

    async def direct_place(self, user: ChatUser) -> Place:
        """The bot's one-to-one conversation with this user, opened if need be."""

    async def markdown(self, heard: Heard) -> str:
        """The message as Markdown, without its mention of the bot."""

    async def receive(self, headers: Mapping[str, str], body: bytes, sink: Sink) -> Answer:
        """Verify a request from the service and hand what it reports to `sink`."""

    async def listen(self, sink: Sink, after_gap: Callable[[], Awaitable[None]]) -> None:
        """Hold a socket until cancelled, calling `after_gap` when events may have been missed."""

"""A task's labels, in a form that always fits in an index entry and that ignores letter case."""

from hashlib import blake2b


def label_key(label: str) -> str:
    """Stored with tasks, so changing it takes a migration."""
    return blake2b(label.casefold().encode(), digest_size=6).hexdigest()


def label_keys(labels: list[str]) -> str | None:
    return " ".join(map(label_key, labels)) or None

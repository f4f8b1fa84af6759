"""Plain text as Markdown that shows exactly that text."""

import re

# Only what would be read as markup is escaped: snake_case, 3 * 4, [1] and C:\Users stay as typed.
_INLINE_MARKUP = re.compile(
    r"[\\`*_~<&\]](?:(?<=`)|(?<=\\)(?![^\W_]| )|(?<=\*)(?:(?<! \*)|(?! ))"
    r"|(?<=_)(?:(?<![^\W_]_)|(?![^\W_]))|(?<=~)(?:(?=~)|(?<=~~))"
    r"|(?<=<)(?![\s=\d])|(?<=&)(?=#?\w+;)|(?<=\])(?=[(:]))"
)
_BLOCK_MARKUP = re.compile(
    r"\n[ \t]*+(?:\d{1,9}+(?=[.)](?:\s|$))"
    r"|(?=>|(?:#{1,6}|[-+*])(?:\s|$)|[-=|:][-=|: \t]*+(?:\n|$)))"
)


def escape(text: str) -> str:
    """Plain text as Markdown that reads the same, safe at the start of a line."""
    return escape_line_starts(escape_inline(text))


def escape_inline(text: str) -> str:
    """As `escape`, for text within a line or a table cell."""
    return _INLINE_MARKUP.sub(_backslashed, text)


def _backslashed(match: re.Match[str]) -> str:
    return "\\" + match[0]


def escape_line_starts(markdown: str) -> str:
    """Keeps the lines of a paragraph from being read as headings, lists, quotes or rules."""
    if markdown[:1].isalpha() and "\n" not in markdown:
        return markdown
    return _BLOCK_MARKUP.sub(lambda match: match[0] + "\\", "\n" + markdown)[1:]

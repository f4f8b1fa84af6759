"""How an agent program reaches the task tools, and what the tools take beyond a route's body."""

import re
from typing import Annotated, Self

from pydantic import Field, FiniteFloat, StrictBool, StrictInt, StringConstraints, model_validator

from hub.protocol.base import NoNul, Request, View

MAX_FILE_CHARS = 1_000_000
# What agent programs are told to pass on to the model. Left alone, they stop at about 50 KB.
MAX_ANSWER_BYTES = 200_000
MAX_CELLS = 200_000
# Excel's own limits.
MAX_CELL_CHARS = 32_767
MAX_COLUMNS = 16_384

FileText = Annotated[str, StringConstraints(max_length=MAX_FILE_CHARS), NoNul]
CellText = Annotated[str, StringConstraints(max_length=MAX_CELL_CHARS, strict=True), NoNul]
Cell = CellText | StrictBool | StrictInt | FiniteFloat | None


class ToolAccess(View):
    path: str = Field(description="Where MCP is served, under the hub's address.")
    token: str = Field(description="Good only there, and only while this lease is live.")
    tools: list[str]


class Table(Request):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=31)] = (
        Field(description="The sheet's name.")
    )
    columns: Annotated[list[CellText], Field(min_length=1, max_length=MAX_COLUMNS)]
    rows: list[list[Cell]] = Field(
        description="Send numbers as numbers. Text stays text, and is never a formula."
    )

    @model_validator(mode="after")
    def _fits_a_sheet(self) -> Self:
        if re.search(r"[\[\]:*?/\\\x00-\x1f]|^'|'$", self.name):
            raise ValueError("A sheet's name can't hold [ ] : * ? / or \\, or have ' at an end.")
        for number, row in enumerate(self.rows, start=1):
            if len(row) > len(self.columns):
                raise ValueError(f"Row {number} has more cells than there are columns.")
        return self

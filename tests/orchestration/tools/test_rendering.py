import io
import re
import zipfile

import docx
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from hub.connectors.convert.formats import convert_file
from hub.orchestration.tools.rendering import docx_of, xlsx_of

REPORT = """# Gate report

It is **open**, *slowly*, and `git` says ~~no~~. See [the runbook](https://wiki.example/run).

1. Oil it
2. Close it
   - gently

Then:

1. Again

| Part | Cost |
|---|--:|
| Hinge | 4 |

> Quoted

```
a < b
```

![chart](https://tracker.example/pixel.png) [click](javascript:alert(1)) &#1;
"""


def part(data, name):
    return zipfile.ZipFile(io.BytesIO(data)).read(name).decode()


def test_markdown_survives_a_trip_through_word():
    data = docx_of(REPORT)
    back = convert_file(data, "report.docx").markdown
    for kept in ("# Gate report", "**open**", "[the runbook](https://wiki.example/run)", "a < b"):
        assert kept in back.replace("\\", "")
    assert re.search(r"1\. Oil it\s+2\. Close it.*gently.*1\. Again", back, re.DOTALL)
    [table] = docx.Document(io.BytesIO(data)).tables
    assert [cell.text for row in table.rows for cell in row.cells] == ["Part", "Cost", "Hinge", "4"]
    links = part(data, "word/_rels/document.xml.rels")
    assert "javascript" not in links and "relationships/image" not in links


def test_text_stays_text_in_a_spreadsheet():
    typed = [
        "=1+1",
        "{=A1}",
        "+SUM(A1)",
        "@x",
        "007",
        "https://a.example",
        "<r>a & b</r>",
        "_x000D_",
    ]
    data = xlsx_of([("Costs", typed, [typed, [1, 2.5, True, None, 10**18]])])
    assert "<f" not in part(data, "xl/worksheets/sheet1.xml")
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    rows = book.get_sheet_by_name("Costs", load_merged_cells=False).to_python()
    assert rows == [typed, typed, [1, 2.5, True, "", str(10**18), "", "", ""]]


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*"#>-*_`|[]()\n\n \x0b\x01é", "1. ", "\n|-|\n", "<b>", "&#2;"])))
def test_any_markdown_gives_a_document_that_opens(pieces):
    text = docx.Document(io.BytesIO(docx_of("Start\n\n" + "".join(pieces)))).paragraphs[0].text
    assert text == "Start"

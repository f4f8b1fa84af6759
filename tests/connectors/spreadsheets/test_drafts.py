import io
from datetime import UTC, date, datetime

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.connectors.convert.result import ConversionError
from hub.connectors.spreadsheets.dates import read_due
from hub.connectors.spreadsheets.drafts import read_drafts
from hub.connectors.spreadsheets.formulas import as_text, as_typed
from hub.protocol.transfer import ImportOptions
from tests.connectors.spreadsheets.helpers import workbook

CLEAN = "Title,Status,Due\nCafé für Zoë,To do,2030-01-31\nSecond,Done,2030-02-01\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_drafts(path, ImportOptions(**options))

    return read


SAVED = {
    "semicolons": CLEAN.replace(",", ";").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "title and gaps": "Tasks,,\n,,\n" + CLEAN.replace("\n", "\n,,\n") + "Total,,\n",
    "a title that could be a heading": "Summary\n" + CLEAN,
    "other words": " SUMMARY ,state,Due Date\nCafé für Zoë,OPEN,31/1/30\nSecond,closed,1/2/30\n",
    "month first": CLEAN.replace("2030-01-31", "1/31/2030").replace("2030-02-01", "2/1/2030"),
    "workbook": workbook(
        Notes=[["Read me"]],
        Plan=[
            ["", "Our plan"],
            [],
            ["", "Title", "Status", "Due"],
            ["", "Café für Zoë", "To do", date(2030, 1, 31)],
            ["", "Second", "Done", date(2030, 2, 1)],
        ],
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, name):
    expected = [(each.fields, each.marks) for each in read(CLEAN)[0]]
    assert expected[1][0]["due_at"] == datetime(2030, 2, 1, 23, 59, 59, tzinfo=UTC)
    assert [(each.fields, each.marks) for each in read(SAVED[name])[0]] == expected


@pytest.mark.parametrize(
    "text",
    [
        *("2030/3/5", "5.3.2030", "05. 03. 30", "05/Mar/30 12:00 AM", "March 5th, 2030"),
        *("Tue, 5 Mar 2030", "20300305", "47547", "2030-03-05 00:00:00", "2030年3月5日"),
    ],
)
def test_spellings_of_a_day(text):
    assert read_due(text, None, UTC) == datetime(2030, 3, 5, 23, 59, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["05/Mar/30 12:30 PM", "2030-03-05T13:30:00.000+0100", "2030-03-05 12:30 UTC"]
)
def test_spellings_of_a_time(text):
    assert read_due(text, None, UTC) == datetime(2030, 3, 5, 12, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "due", ["Wed 1/2/30", "Wednesday, 01-02-2030", "1 2 2030", "1/2-30", "1–2–30"]
)
def test_no_spelling_hides_that_a_date_reads_both_ways(read, due):
    text = f'Title,Due\nOne,"{due}"\n'
    assert read(text)[1].asks_for == "date_order"
    assert read(text, date_order="month_first")[0][0].fields["due_at"].month == 1
    assert read(text + "Two,Mon 1/14/30\n")[0][0].fields["due_at"].month == 1


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
def test_a_date_at_either_end_of_the_calendar_spoils_only_its_row(read, zone):
    _, report = read("Title,Due\nA,9999-12-31\nB,0001-01-01 00:30\nC,2030-01-01\n", time_zone=zone)
    assert 4 not in [each.row for each in report.errors] and report.errors


def test_what_is_unclear_is_asked_and_never_guessed(read):
    either = "Title,Due\nOne,01/02/2030\n"
    assert "Row 2 is due 01/02/2030" in read(either)[1].question
    assert read(either + "Two,13/1/30\nThree,1/13/30\n")[1].asks_for == "date_order"
    assert read(either, date_order="month_first")[0][0].fields["due_at"].month == 1
    assert read("Title,Due,Created\nA,1/2/30,25/12/29 9:00\n")[0][0].fields["due_at"].month == 2

    german = "Aufgabe;Frist\nEins;1.2.2030\n"
    assert read(german)[1].asks_for == "columns"
    [draft], _ = read(german, columns={"title": "Aufgabe", "due": "Frist"})
    assert (draft.fields["title"], draft.fields["due_at"].month) == ("Eins", 2)

    two = workbook(A=[["Title"], ["a"]], B=[["Title"], [2030]])
    assert read(two)[1].question == "Which sheet holds the tasks: A, B?"
    assert read(two, sheet="B")[0][0].fields["title"] == "2030"


def titles_of(drafts):
    return [each.fields["title"] for each in drafts]


@pytest.mark.parametrize(("heading", "noted"), [("Title", 1), ("Task", 2), ("Summary", 4)])
def test_a_note_beside_a_list_is_reported_and_costs_no_row(read, heading, noted):
    rows = [[heading], ["One"], ["Two"], ["Three"], ["Four"]]
    rows[noted] += ["ask Ada", "soon"]
    drafts, report = read(workbook(Plan=rows))
    assert titles_of(drafts) == ["One", "Two", "Three", "Four"]
    assert report.warnings == [
        f"Cells with no heading above them are not read. They are in row {noted + 1}."
    ]


@pytest.mark.parametrize("separator", ",;|")
def test_under_one_heading_a_separator_is_part_of_the_title(read, separator):
    titles = [f"Oil{separator} then paint", "Sweep", "Lock up"]
    drafts, report = read("\n".join(["Title", *titles]))
    assert titles_of(drafts) == titles and "whole line" in report.warnings[0]
    assert titles_of(read(f"Title\nOil{separator}\nSweep{separator}\n")[0]) == ["Oil", "Sweep"]


@pytest.mark.parametrize(
    "content",
    [
        "Summary\n\nAction,Owner\nBook,\nOrder,Al\nSend,\nPay,\n",
        "Summary\nBy Maya\nFor May\nDraft\nPrivate\nAction,Who\nBook,Al\nOrder,Bo\n",
        "Title:\nQ3 plan\nAction,Who\nBook,Al\nOrder,Bo\n",
    ],
)
def test_a_lone_heading_that_may_name_the_sheet_is_asked_about(read, content):
    first, *lines = content.split("\n")
    drafts, report = read(content)
    assert not drafts and report.asks_for == "columns" and first in report.question
    assert report.headings[:2] == [first, "Action"]

    drafts, report = read(content, columns={"title": "Action"})
    assert titles_of(drafts)[:2] == ["Book", "Order"] and "rows above it" in report.warnings[0]
    assert titles_of(read(content, columns={"title": first})[0]) == list(filter(None, lines))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["Title", "Task", "Notes", "a", "b", ""]), max_size=3)))
def test_whatever_the_layout_each_row_is_a_task_or_is_spoken_of(tmp_path_factory, rows):
    lines = [line for row in [*rows, ["last"]] if (line := ",".join(row)).strip(",")]
    path = tmp_path_factory.getbasetemp() / "layout"
    path.write_text("\n".join(lines))
    drafts, report = read_drafts(path, ImportOptions())
    if not report.question and not any("rows above" in each for each in report.warnings):
        assert len(drafts) + len(report.errors) == len(lines) - lines.count(lines[0])


def test_a_row_that_holds_the_word_task_is_not_taken_for_the_headings(read):
    drafts, _ = read("Summary,Issue Type,Sprint,Sprint\nFix,Bug,S1,\nWrite,Task,S1,S2\n")
    assert titles_of(drafts) == ["Fix", "Write"]


def test_each_faulty_row_is_named_as_the_spreadsheet_numbers_it(read):
    drafts, report = read(
        'Key,Title,Status,Due\nA-1,"Two\nlines",,\n\nA-2,,,\nA-3,x,Parked,\nA-4,x,,soon\n'
        f"A-1,again,,\nA-5,a, b,todo,2030-01-01\nA-6,{'x' * 501},,\nA-7,x,,31/02/2030\n"
    )
    assert [each.fields["title"] for each in drafts] == ["Two lines"]
    causes = ["no title", "Parked", "soon", "row 2", "more cells", "500", "31/02"]
    assert [each.row for each in report.errors] == list(range(4, 11))
    assert all(c in e.message for c, e in zip(causes, report.errors, strict=True))
    assert report.unknown_statuses == ["Parked"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(" \n", "empty"), (b"PK\x03\x04junk", "damaged"), ("Title\n" + "x\n" * 20_001, "20,000")],
    ids=["empty", "damaged", "long"],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(ConversionError, match=cause):
        read(content)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.text("'=+-@ \t\n;\"a(|", max_size=8))
def test_marking_formulas_can_be_undone(text):
    marked = as_text(text)
    assert as_typed(marked) == text
    assert not marked.lstrip().startswith(tuple("=+-@")) and ";=" not in marked


@pytest.mark.parametrize("shown", ["10,001", "10 001", "10001.0", "1.0001E+04", "１０００１"])
def test_an_id_is_found_however_a_spreadsheet_shows_it(read, shown):
    parent, child = read(f"Title;ID;Parent\nChild;2;{shown}\nParent;10001;\n---;;\n")[0]
    assert child.links == {shown: parent.marks[0]}


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["Title", "One", "Two"])
        sheet.write("B1", "Status")
        sheet.merge_range("B2:B3", "Done")
    assert [each.fields["status"] for each in read(file.getvalue())[0]] == ["done", "done"]

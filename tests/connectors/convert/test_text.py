import pytest

from hub.connectors.convert.delimited import csv_to_markdown
from hub.connectors.convert.plain import code_to_markdown, markdown_to_markdown, text_to_markdown
from hub.connectors.convert.result import ConversionError

TABLE = "| Name | Price |\n| --- | --- |\n| Café Søndre | 12,50 |\n| Bäckerei | 007 |"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'Name,Price\nCafé Søndre,"12,50"\nBäckerei,007',
        "Name;Price\r\nCafé Søndre;12,50\r\nBäckerei;007\r\n",
        "Name\tPrice\rCafé Søndre\t12,50\rBäckerei\t007\r",
        "Name|Price|\nCafé Søndre|12,50|\nBäckerei|007|\n",
        'sep=,\n"Name", "Price"\n\n,\n"Café Søndre", "12,50"\n Bäckerei ,007\n,,,\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, encoding):
    assert csv_to_markdown(text.encode(encoding)).markdown == TABLE


def test_a_title_stands_above_the_header():
    data = "Prices, May;\n\nName;Price\nCafé Søndre;12,50\nBäckerei;007".encode()
    assert csv_to_markdown(data).markdown == f"Prices, May\n\n{TABLE}"


def test_values_stay_text_and_long_rows_stay_whole():
    converted = csv_to_markdown(b'a,b\n"<!-- x -->","p|q\n*r*",extra\n5" nail,\n')
    assert converted.markdown.split("\n")[2:] == [
        r"| \<!-- x --> | p\|q<br>\*r\* | extra |",
        '| 5" nail |  |  |',
    ]


def test_an_unclosed_quote_names_its_line():
    with pytest.raises(ConversionError, match="line 3"):
        csv_to_markdown(b'a,b\n1,2\n3,"oops\n4,5\n')


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Zażółć gęślą jaźń. Śląsk jest piękny, proszę o odpowiedź.", "iso8859-2"),
        ("Привет мир, как дела", "iso8859-5"),
        ("tea £5, cake £3", "cp1252"),
        ("Hélène;Genève", "cp1252"),
        ("Niccolò è già a Forlì, così può restare", "cp1252"),
        ("Die Größe der Räume für Gäste wird geprüft, und Änderungen sind möglich.", "mac-roman"),
        ("Η συνάντηση θα γίνει την Τετάρτη. Άλλες ώρες δεν υπάρχουν.", "cp1253"),
        ("Spotkanie odbędzie się w środę.", "cp1250"),
        ("Příliš žluťoučký kůň", "cp1250"),
        ("Árvíztűrő tükörfúrógép, Győr", "cp1250"),
        ("John Smith,London\n" * 50 + "Michał,Wrocław", "cp1250"),
        ("Rīga ir Latvijas galvaspilsēta", "cp1257"),
        ("Иван Петров живёт в Москве", "cp1251"),
        ("山田太郎は東京都に住んでいます", "cp932"),
        ("김철수는 서울특별시에 삽니다", "cp949"),
    ],
    ids=lambda value: value[-12:],
)
def test_older_encodings_are_read_with_a_warning(text, encoding):
    converted = text_to_markdown(text.encode(encoding))
    assert converted.markdown == text
    assert "Read as" in converted.warnings[0]


@pytest.mark.parametrize(("text", "word"), [("20 °C", "°C"), ("Niccolò è così", "Niccolò")])
def test_a_close_call_is_refused_with_both_readings(text, word):
    with pytest.raises(ConversionError, match=f"could read .*'{word}'.*save the file as UTF-8"):
        csv_to_markdown(text.encode("cp1252"))


def test_a_stray_byte_in_unicode_costs_one_character():
    converted = text_to_markdown("Größe ".encode("utf-8-sig") + b"caf\xe9 au lait")
    assert converted.markdown == "Größe caf\ufffd au lait"
    assert "could not be read" in converted.warnings[0]


def test_damaged_unicode_is_not_taken_for_another_encoding():
    with pytest.raises(ConversionError, match="or 'Привет'"):
        text_to_markdown("Привет мир, как дела ".encode() * 9 + b"\xff a")


def test_too_many_cells_are_refused_before_the_rest_is_read(monkeypatch):
    monkeypatch.setattr("hub.connectors.convert.markdown.MAX_TABLE_CELLS", 5)
    with pytest.raises(ConversionError, match="more than 5 cells"):
        csv_to_markdown(b'a,b\n1,2\n3,4\n5,"never closed')


def test_the_first_accent_may_come_late():
    assert text_to_markdown(("plain\n" * 100_000 + "é").encode()).markdown.endswith("\né")


def test_a_comment_is_seen_in_text_and_code_but_not_in_markdown():
    data = b"a <!-- b -->"
    assert text_to_markdown(data).markdown == "a \\<!-- b -->"
    assert code_to_markdown(data, "xml").markdown == "```xml\na <!-- b -->\n```"
    assert markdown_to_markdown(data).markdown == "a"


def test_binary_data_is_refused():
    with pytest.raises(ConversionError, match="binary"):
        text_to_markdown(bytes(range(256)) * 8)

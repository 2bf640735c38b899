import gzip

import pytest

CLEAN = "size,city,label\n1.5,Köln,yes\n22.25,São Paulo,no\n3,Köln,yes\n4.5,Málaga,no\n"
HEADER, *DATA = CLEAN.splitlines(keepends=True)
BODY = "".join(DATA)

SAME_AS_CLEAN = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ö", "o\u0308"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF under a title": ("Sales\n" + CLEAN).replace("\n", "\r\r\n"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "bars": CLEAN.replace(",", " | "),
    "runs of spaces": CLEAN.replace(",", "   ").replace("São Paulo", '"São Paulo"'),
    "padded quotes": CLEAN.replace(",Köln,", ', "Köln" ,'),
    "title": "Sales by city\n\n" + CLEAN,
    "title with a comma": "Sales, 2024\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "export details": "Exported by,Ann,\nRows,4,\n" + CLEAN,
    "notes as wide as the table": "Report,Q1,draft\nBy,Ann,2024\n\n" + CLEAN,
    "Markdown": "".join(
        f"|{line}|\n" for line in (HEADER + "---,---,---\n" + BODY).replace(",", "|").splitlines()
    ),
    "comments": "# one, two, three\n" + HEADER + DATA[0] + "# checked\n" + "".join(DATA[1:]),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "code fence": "```csv\n" + CLEAN + "```\n",
    "group names": "Facts,Facts,Outcome\n" + CLEAN,
    "units": HEADER + "kg,,\n" + BODY,
    "dashes for units": HEADER + "-,,\n" + BODY,
    "no-break space": CLEAN.replace(" ", "\xa0"),
    "totals": CLEAN + "Total,,\n",
    "remark": CLEAN + ",,\nSource: our shop,,\n",
    "short row of totals": CLEAN + "Total,31\n",
    "footer": CLEAN + "Confidential\n",
    "footer with a comma": CLEAN + "Source: our shop, 2024\n",
    "footer with no line end": CLEAN + "Source: our shop",
    "footers of a SQL client": (CLEAN + "\n(4 rows affected)\n\nCompletion time: 10:30\n").encode("utf-16"),
    "blank rows": HEADER + "\n" + DATA[0] + " \n,,\n" + "".join(DATA[1:]) + ",,\n\n",
    "margins": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "closing delimiter on data only": HEADER + BODY.replace("\n", ",\n"),
    "closing delimiter on header only": HEADER.replace("\n", ",\n") + BODY,
    "joined files": HEADER + "".join(DATA[:2]) + HEADER + "".join(DATA[2:]),
    "end-of-file character": CLEAN + "\x1a",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAME_AS_CLEAN)
def test_a_file_as_saved_or_typed_gives_the_clean_table(read, way):
    saved = read(SAME_AS_CLEAN[way])

    assert saved.values == {
        "size": [1.5, 22.25, 3, 4.5],
        "city": ["Köln", "São Paulo", "Köln", "Málaga"],
        "label": ["yes", "no", "yes", "no"],
    }
    assert saved.description.sha256 == read(CLEAN).description.sha256


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_accent_decides_the_encoding(read, encoding):
    text = "n,city\n" + f"1,{'Paris' * 200}\n" * 8_500 + "2,Besançon\n"
    assert read(text.encode(encoding)).values["city"][-1] == "Besançon"


@pytest.mark.parametrize("rows", [5, 20_000])
def test_a_file_that_lost_its_line_ends_is_refused_with_the_cause(refuse, rows):
    assert "--data-binary" in refuse("a,b,c,d" + "1,2,3,x" * rows).detail


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1,2,a\n3,4,b\n5,6,a\n", ["column_1", "column_2", "column_3"]),
        ("1,,\n3,4,b\n5,6,a\n7,8,a\n", ["column_1", "column_2", "column_3"]),
        ("unknown,4,a\n3,4,b\n5,6,a\n7,8,b\n", ["column_1", "column_2", "column_3"]),
        ("p,x\ne,y\np,y\ne,x\np,x\n", ["column_1", "column_2"]),
        ("sky,play\nsun,no\nrain,yes\nsun,no\nrain,no\n", ["sky", "play"]),
        ("text,label\ngood film,pos\nbad film,neg\n", ["text", "label"]),
        ("0,1,2\n5.5,1.5,1\n3.5,2.5,0\n", ["0", "1", "2"]),
        ("0,1,target\n5.5,1.5,1\n3.5,2.5,0\n", ["0", "1", "target"]),
        ("land,2019,2020\nPeru,5,7\nChad,3,9\n", ["land", "2019", "2020"]),
        ("400,410,420,430,kind\n.5,.2,.7,.1,a\n.3,.9,.2,.4,b\n", ["400", "410", "420", "430", "kind"]),
        ("#,name,hp\n1,Ivy,45\n2,Bul,60\n", ["#", "name", "hp"]),
        ("a,,a,a_3\n1,2,3,4\n5,6,7,8\n", ["a", "column_2", "a_4", "a_3"]),
        ("a,,,,b\n1,2,3,4,9\n5,6,7,8,3\n", ["a", "column_2", "column_3", "column_4", "b"]),
        ('"net\nweight",b\n1,2\n5,6\n', ["net weight", "b"]),
        ("Room 12 B,yes\nRoom 14 A,no\nRoom 12 C,no\nRoom 15 A,yes\n", ["column_1", "column_2"]),
        ("1.5\t2\t1\n2.5\t\t3\t1\n3.5\t4\t2\n4.5\t\t5\t2\n", ["column_1", "column_2", "column_3"]),
    ],
)
def test_the_header_is_found_and_no_row_is_lost(read, text, names):
    found = read(text)

    assert list(found.values) == names
    assert found.description.rows == text.count("\n") - (names[0] != "column_1") - text.count("net\n")


@pytest.mark.parametrize(
    "first", ["Ann,tall,3", "Ann,unknown,unknown", "Ann,<5,<0.1", "Ann,absent,absent", "Ann,n.d.,n.d."]
)
def test_slips_in_the_first_row_of_data_are_not_taken_for_units(read, first):
    found = read(f"name,a,b\n{first}\nBo,5,1\nCy,6,absent\nDi,7,2\nEd,8,3\nFay,9,4\n")
    assert found.values["name"] == ["Ann", "Bo", "Cy", "Di", "Ed", "Fay"]


def test_a_slip_in_the_first_row_of_data_is_not_taken_for_units(read):
    assert read("age,label\nunknown,a\n5,b\n6,a\n7,b\n").description.rows == 4


def test_a_row_of_totals_under_a_column_of_names_is_dropped(read):
    assert read("shop,a,b\nx,1,2\nz,3,4\nTotal,4,6\n").values["a"] == [1, 3]


@pytest.mark.parametrize("above", [1, 400])
@pytest.mark.parametrize(
    ("delimiter", "cell", "text"),
    [
        (",", r'"say \"hi\", twice"', 'say "hi", twice'),
        (",", '"C:\\data\\"', "C:\\data\\"),
        (",", '5" pipe', '5" pipe'),
        (",", '"a, ""b"" c\nd"', 'a, "b" c\nd'),
        ("\t", '"Hi" he said', '"Hi" he said'),
        ("\t", '"Hi he said', '"Hi he said'),
    ],
)
def test_quotes_in_free_text_are_kept(read, above, delimiter, cell, text):
    rows = [("n", "text"), *[("1", "ok")] * above, ("2", cell), ("3", "fine"), ("4", "ok")]
    found = read("".join(delimiter.join(row) + "\n" for row in rows))

    assert found.values["text"] == ["ok"] * above + [text, "fine", "ok"]


@pytest.mark.parametrize(
    "text",
    [
        ",x,y\n70,1.5,a\n2,2.5,b\n31,3.5,a\n",
        "Unnamed: 0,x,y\n70,1.5,a\n2,2.5,b\n31,3.5,a\n",
        '"","x","y"\n"70",1.5,"a"\n"2",2.5,"b"\n"31",3.5,"a"\n',
        '"x" "y"\n"70" 1.5 "a"\n"2" 2.5 "b"\n"31" 3.5 "a"\n',
    ],
)
def test_the_row_index_of_pandas_and_r_stays_as_an_identifier(read, text):
    index, *others = read(text).description.columns

    assert "row index" in index.identifier
    assert [(column.name, column.identifier) for column in others] == [("x", None), ("y", None)]


def test_a_bare_na_is_missing_only_where_all_text_is_quoted(read):
    assert read('"n","land"\n1,"NA"\n2,NA\n3,"DE"\n').values["land"] == ["NA", None, "DE"]
    assert read('n,land\n1,"D, E"\n2,NA\n3,FR\n').values["land"] == ["D, E", "NA", "FR"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN + "5.5,Kö", "Line 6 has 2 cells"),
        (CLEAN + "5.5;Köln;no\n", "Line 6 has 1 cell"),
        ("name,n,m\nAnn Lee,1,2\nBo Yu,2,3\nCy Do,3,4\nDi Li,5\n", "Line 5 has 2 cells"),
        (CLEAN + "5.5\n", "Line 6 has 1 cell"),
        ("name,n\nAnn Lee,1\nBo Yu,2\nCy Do,3\nDi L", "Line 5 has 1 cell"),
        (HEADER + DATA[0] + "see below\n" + BODY + "see below\n", "Line 3 has 1 cell"),
        (CLEAN + '5,"say "hi" now",no\n', "line 6 has a quote"),
        (HEADER + "1,a\n" + BODY, "Line 2 has 2 cells"),
        (HEADER + '\n1,"a\nb",no\n1,a,b,c\n' + BODY, "Line 5 has 4 cells"),
        (CLEAN + '5.5,Köln,"ye', "line 6 has a quote"),
        (HEADER + '1,a,"no\n' + BODY, "line 2 has a quote"),
        (CLEAN + '1,"a,no\n2,"b,no\n' + BODY, "line 6 has a quote"),
        ("a,b\n1,5,2,5\n3,5,4,5\n6,5,7,5\n", "Line 1 has 2 cells"),
        ("a,b,c\n1,2\n3,4\n5,6\n", "skip_rows=1"),
        ("sky,no\nsun,no\nrain,yes\nsun,no\nrain,no\n", "header=true"),
        ("a\n1\n2\n", "delimiter="),
        (HEADER, "no rows"),
        ("\n \n", "no rows"),
        ("", "empty"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_its_cause(refuse, text, words):
    refusal = refuse(text)

    assert refusal.status == 422
    assert words in refusal.detail


def test_options_override_what_is_detected(read):
    assert read("a:b\n1:2\n", delimiter=":").values == {"a": [1], "b": [2]}
    assert read("a;b\n1.234;2\n", decimal=",").values["a"] == [1234]
    assert read("a,b\n1,2\n", header=False).values["column_1"] == ["a", "1"]
    assert read("7,3\n1,2\n", header=True).values == {"7": [1], "3": [2]}
    assert read("x,y\na,b\n1,2\n", skip_rows=1).values == {"a": [1], "b": [2]}
    assert read("a,b\n1,Губи\n".encode("cp1251"), encoding="cp1251").values["b"] == ["Губи"]


def test_a_wrong_encoding_is_named(refuse):
    assert "not utf-8 text" in refuse(CLEAN.encode("cp1252"), encoding="utf-8").detail


def test_notes_say_what_was_dropped(read):
    notes = read("Sales,,,\nsize,none,,label\n1,?,,a\n,,,\n2,?,,b\nTotal,,,\n").notes

    for words in "Sales", "1 empty column", '"none": dropped', "Total", "1 empty row":
        assert words in notes


def test_a_row_index_that_repeats_is_an_identifier_too(read):
    index, size, _ = read(",size,kind\n0,1.5,a\n1,2.5,a\n2,0.5,a\n0,3.5,b\n1,4.5,b\n").description.columns

    assert "row index" in index.identifier
    assert size.identifier is None

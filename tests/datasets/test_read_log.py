"""Any table, however it was saved."""

import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sklearn_kt.datasets import _files, read_log, summarize_log

CLEAN = """\
student,skill,item,time,correct
007,Größe,1_13,2024-03-14 10:00:00,1
007,a – b,2,2024-02-01 09:30:00,0
7,Größe,2,2024-03-02 08:00:00,1
"""  # noqa: RUF001
HEADER, _, BODY = CLEAN.partition("\n")


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def table():
    return pd.read_csv(io.StringIO(CLEAN), dtype={"student": str}, parse_dates=["time"])


def test_clean_file(save):
    log = read_log(save(CLEAN))
    assert list(log) == ["student", "skill", "correct", "item", "time"]
    for name, column in table().items():
        assert log[name].tolist() == column.tolist()


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed": CLEAN.replace("ö", "o\u0308", 1),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n  \n,,\n"),
    "title": 'Term 2, class "B\nstudent,all\n,,,,\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "separator after rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after header": HEADER + ",\n" + BODY,
    "header twice": CLEAN.replace("\n7,", f"\n{HEADER}\n7,"),
    "total": CLEAN + "Total,,,,2\n",
    "subtotals": CLEAN.replace("\n7,", "\n007 Total,,,,1\n7,") + "Average,,,,0.67\n",
    "digits": CLEAN.replace("2024-03-14 10:00:00", "20240314100000")
    .replace("2024-02-01 09:30:00", "20240201093000")
    .replace("2024-03-02 08:00:00", "20240302080000"),
    "date completed": CLEAN.replace("time", "Date Completed"),
    "other names": "User ID,Knowledge Component,Question,TimeStamp, Is_Correct\n" + BODY,
    "words": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",Incorrect\n"),
    "day first": CLEAN.replace("2024-03-14", "14/03/2024").replace("2024-02-01", "1/2/2024"),
    "date and time": CLEAN.replace("time", "date,time").replace(" 0", ",0").replace(" 1", ",1"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped({"d/log.csv": CLEAN, "README.txt": "", "__MACOSX/d/._log.csv": ""}),
    "parquet": table().astype({"correct": bool, "skill": "category"}).to_parquet(),
}


@pytest.mark.parametrize("how", SAVED)
def test_same_log_however_saved(save, how):
    assert_frame_equal(read_log(save(SAVED[how], "other.dat")), read_log(save(CLEAN)))


def test_workbook(save, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About")
        table().to_excel(book, sheet_name="Term 1", startrow=2, startcol=1, index=False)
    assert_frame_equal(read_log(path), read_log(save(CLEAN)))
    with pd.ExcelWriter(path, mode="a") as book:
        table().assign(correct=[1, "?!", 0]).to_excel(book, sheet_name="Term 2", startrow=2)
    with pytest.raises(ValueError, match=r"Several sheets.*member="):
        read_log(path)
    with pytest.raises(ValueError, match=r"sheet 'Term 2', row 5: .*'\?!'"):
        read_log(path, member="Term 2")


def test_a_log_survives_parquet(save, tmp_path):
    log = read_log(save("student,skill,correct\na,1+2,1\na,3+2,0\n"), skill_sep="+")
    log.to_parquet(tmp_path / "log.parquet")
    assert read_log(tmp_path / "log.parquet")["skill"].tolist() == [(1, 2), (2, 3)]


def test_late_accent_and_named_encoding(save):
    text = "student,skill,correct\n" + "a,b,1\n" * 50_000
    assert read_log(save(text + "a,é,1\n", encoding="cp1252"))["skill"].iloc[-1] == "é"
    path = save("student,skill,correct\na,Дроби,1\n", encoding="cp1251")
    assert read_log(path, encoding="cp1251")["skill"][0] == "Дроби"


def test_columns_by_name_and_on_request(save):
    path = save("who,what,ok,n,time,Took,Class\na,x,no,10,5,1.5,01\na,y,yes,9,7,,02\n")
    with pytest.raises(ValueError, match=r"student=.*skill=.*correct=.*'who', 'what'"):
        read_log(path)
    names = {"student": "WHO", "skill": "what", "correct": "ok", "order": "n", "time": False}
    log = read_log(path, **names, keep=["took", "Class"])
    assert list(log) == ["student", "skill", "correct", "took", "Class"]
    assert log.fillna({"took": 0}).to_numpy().tolist() == [
        ["a", "y", 1, 0, "02"],
        ["a", "x", 0, 1.5, "01"],
    ]
    assert list(read_log(path, **names, keep=True))[3:] == ["file_time", "Took", "Class"]
    with pytest.raises(ValueError, match="no column 'age' to keep"):
        read_log(path, **names, keep="age")


def test_a_duration_beside_a_date_is_not_the_time(save):
    log = read_log(save("student,skill,correct,date,time\na,x,1,45352,30\n"))
    assert log["time"].tolist() == [pd.Timestamp("2024-03-01")]


def test_gaps_among_numbers_are_not_names(save):
    log = read_log(save("student,skill,correct\nNA,3.0,1\nJo,NA,\n"))
    assert log["student"].tolist() == ["NA", "Jo"]
    assert log["skill"].tolist() == [3, pd.NA]
    assert summarize_log(log).n_unanswered == 1


def test_partial_credit_is_left_for_a_pass_mark(save):
    assert read_log(save("student;skill;score\na;x;0,5\n"))["correct"].tolist() == [0.5]


@pytest.mark.parametrize(
    ("header", "cells", "n_answers"),
    [
        ("response", "r1 r1 r2 r3", 3),
        ("Response ID", "a a b c", 3),
        ("response", "B B C B", 4),
        ("response", "12 12 12 12", 4),
        ("answer_id", "1 1 2 3", 3),
        ("answer_id", "1 2 1 1", 4),
    ],
)
def test_only_ids_fold_answers(save, header, cells, n_answers):
    rows = zip(["a,x,1", "a,y,1", "a,x,1", "b,x,1"], cells.split(), strict=True)
    text = "\n".join([f"student,skill,correct,{header}", *map(",".join, rows)])
    assert len(read_log(save(text))) == n_answers


def test_the_text_of_answers_is_refused_as_their_id(save):
    path = save("student,skill,correct,choice\na,x,1,B\na,x,1,B\nb,x,1,B\n")
    with pytest.raises(ValueError, match=r"line 3: .* other students have these ids too"):
        read_log(path, response="choice")


def test_every_row_is_counted(save):
    summary = summarize_log(
        read_log(save(f"{CLEAN},,,,\n \n{HEADER}\n8,x,2,,\nTotal,,,,2\n".replace("\n \n", "\n,\n")))
    )
    assert summary.rows_dropped == {"empty": 2, "repeated header": 1, "total": 1}
    assert (summary.rows_read, summary.n_answers, summary.n_unanswered) == (8, 3, 1)


TOP = 'Title\nstudent,correct,time,skill\n\na,1,2024-01-05,"two\nlines"\n,,\n'


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,1", "2 fields where the header has 4"),
        ("a,1,2024-01-05,x,y\n", "5 fields where the header has 4"),
        ('a,1,2024-01-05,"x\nb,1,2024-01-05,y\n', "a quote opens a cell"),
        ("a,maybe,2024-01-05,x\n", "Column 'correct' holds 'maybe'"),
        ("a,1,02/03/2024,x\n", "Column 'time' holds '02/03/2024', which is ambiguous"),
        (",1,2024-01-05,x\n", "the row has an outcome but no student"),
    ],
)
def test_errors_name_the_line(save, row, message, newline):
    with pytest.raises(ValueError, match=f"log.csv, line 7: {message}"):
        read_log(save((TOP + row).replace("\n", newline).encode()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "has a header but no rows"),
        (HEADER + "\n,,,,\n", "no row from here on holds an answer"),
        ("uid,concepts,responses\n1,2,\n", "has no outcomes"),
        ("Dear all\n", "is not a log"),
        ("student,skill,correct,correct\na,x,1,0\n", "several columns named 'correct'"),
        ("timestamp,solving_id,question_id,user_answer\n1,1,q1,a\n", "read_ednet"),
        (SAVED["gzip"][:-20], "truncated"),
        (SAVED["zip"][:-30], "truncated"),
        (SAVED["parquet"][:-30], "damaged"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "member="),
    ],
    ids=range(11),
)
def test_files_that_are_refused(save, content, message):
    with pytest.raises(ValueError, match=f"log.csv.* {message}"):
        read_log(save(content))


def test_member_of_a_zip(save):
    assert len(read_log(save(zipped({"a.csv": HEADER, "d/b.csv": CLEAN})), member="b.csv")) == 3


def test_wrong_arguments(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_log(tmp_path / "absent.csv")
    for not_a_path in table(), io.StringIO(CLEAN), []:
        with pytest.raises(TypeError, match="takes a path"):
            read_log(not_a_path)


def test_line_limit(save):
    with pytest.raises(ValueError, match=r"line 5: .* limit of 16 MiB"):
        read_log(save(CLEAN.encode() + b"x" * (_files.MAX_LINE + 1)))


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"log.csv": content})])
def test_unpacked_size_limit(save, monkeypatch, pack):
    monkeypatch.setattr(_files, "MAX_UNPACKED", _files.MIB)
    with pytest.raises(ValueError, match="unpacks to more than 1 MiB"):
        read_log(save(pack(b"student,skill,correct\n" + b"a,b,1\n" * 500_000)))


def test_a_spreadsheets_error_is_not_a_student(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("student,skill,correct\na,add,1\n#REF!,add,0\n")
    with pytest.raises(ValueError, match="line 3: the student is a spreadsheet's error"):
        read_log(path)


def read_text(tmp_path, text, **options):
    (tmp_path / "log.csv").write_text(text)
    return read_log(tmp_path / "log.csv", **options)


def test_the_time_taken_is_not_a_clock(tmp_path):
    rows = "".join(f"{n // 15},add,{n % 2},{n * 17 % 41}\n" for n in range(45))
    text = "student,skill,correct,Time\n" + rows
    with pytest.raises(ValueError, match=r"line 5: 'Time' goes up and down.*time=False"):
        read_text(tmp_path, text)
    assert read_text(tmp_path, text, time="Time")["time"][1] == 17


def test_an_order_that_starts_again_is_refused(tmp_path):
    text = "student,skill,correct,order\na,add,1,1\na,add,1,2\na,halve,0,1\na,halve,1,2\n"
    with pytest.raises(ValueError, match=r"line 4.*order=False"):
        read_text(tmp_path, text)


def test_a_typed_number_is_not_an_answers_id(tmp_path):
    text = "student,skill,correct,Response\na,add,1,12\na,sub,1,5\na,mul,1,12\nb,add,0,13\n"
    assert read_text(tmp_path, text)["skill"].tolist() == ["add", "sub", "mul", "add"]


def test_a_students_id_beats_the_name(tmp_path):
    text = "Student,Student ID,skill,correct\nA,1,add,1\nA,2,add,0\n"
    assert read_text(tmp_path, text)["student"].tolist() == [1, 2]


@pytest.mark.parametrize("skill", ["√x", "Δx", "x≤y", "cm→m", "∠ABC", "μm", "∑∏∫√∞≈≠"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_mathematical_signs_are_not_mojibake(save, skill, encoding):
    log = read_log(save(f"student,skill,correct\nJosé,{skill},1\n", encoding=encoding))
    assert log.iloc[0].tolist() == ["José", skill, 1]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ("20240903 20241002", {}),
        ("03/09/2024 02/10/2024", {"day_first": True}),
        ("09/03/2024 10/02/2024", {"day_first": False}),
        ("03092024 02102024", {"day_first": True}),
    ],
)
def test_dates_as_digits_or_with_a_stated_order(tmp_path, cells, options):
    text = "student,skill,correct,date\n" + "".join(f"a,x,1,{cell}\n" for cell in cells.split())
    times = read_text(tmp_path, text, **options)["time"]
    assert times.tolist() == [pd.Timestamp("2024-09-03"), pd.Timestamp("2024-10-02")]
    if options:
        with pytest.raises(ValueError, match=r"line 2: .*ambiguous.*day_first"):
            read_text(tmp_path, text)


@pytest.mark.parametrize("cells", ["121824 010825", "12182024 01082025 0", "20240913 20240931"])
def test_digits_that_are_no_clear_dates_are_not_seconds(tmp_path, cells):
    text = "student,skill,correct,date\n" + "".join(f"a,x,1,{cell}\n" for cell in cells.split())
    with pytest.raises(ValueError, match="dates as digits"):
        read_text(tmp_path, text)


@pytest.mark.parametrize("clock", ["0905", "090500"])
def test_a_time_of_day_as_digits(tmp_path, clock):
    log = read_text(tmp_path, f"student,skill,correct,date,time\na,x,1,20240913,{clock}\n")
    assert log["time"].tolist() == [pd.Timestamp("2024-09-13 09:05")]


def test_a_spreadsheets_days_are_dates_but_whole_seconds_are_not(tmp_path):
    times = [
        read_text(tmp_path, f"student,skill,correct,time\na,x,1,{cell}\n")["time"][0]
        for cell in (45548.375, 45548)
    ]
    assert times == [pd.Timestamp("2024-09-13 09:00"), 45548]


def test_one_students_choices_are_not_ids(tmp_path):
    text = "student,skill,correct,item,answer_id\na,x,0,1,101\na,x,1,2,105\na,x,0,1,101\n"
    assert len(read_text(tmp_path, text)) == 3
    with pytest.raises(ValueError, match="cp1252"):
        read_text(tmp_path, text, encoding="western")


def test_a_stated_order_must_fit_the_dates(tmp_path):
    with pytest.raises(ValueError, match="month does not come first"):
        read_text(tmp_path, "student,skill,correct,date\na,x,1,13/09/2024\n", day_first=False)


def test_a_date_that_is_passed_over_is_named(tmp_path):
    with pytest.warns(UserWarning, match="pass time='MarkingDate'"):
        read_text(tmp_path, "student,skill,correct,Birth date,MarkingDate\na,x,1,,2024-09-13\n")


def test_rounded_ids_are_refused(tmp_path):
    with pytest.raises(ValueError, match="line 3: a spreadsheet has rounded the student"):
        read_text(tmp_path, "student,skill,correct\n12,x,1\n1.23457E+11,x,1\n")


def test_written_lists_of_skills(tmp_path):
    skills = [("a", "b, c"), ["a"], "a,d", (1, 22), "{a,e f}", r'["\u00c1", "√"]', []]
    text = pd.DataFrame({"student": 1, "skill": skills, "correct": 1}).to_csv()
    found = read_text(tmp_path, text, skill_sep=",")["skill"].tolist()
    assert found == [("a", "b, c"), "a", ("a", "d"), ("1", "22"), ("a", "e f"), ("Á", "√"), None]

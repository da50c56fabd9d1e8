import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from sklearn_kt import BKTClassifier, load, make_sequences
from sklearn_kt.cli import main
from sklearn_kt.datasets import make_students

LOG = make_students(40, 3, 20, random_state=0)
LOG["skill"] = np.array(["=1+1", "area", "-x"])[LOG["skill"]]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LOG.to_csv("log.csv", index=False)

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", "-m", "sklearn_kt", "report", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "--pass-mark" in done.stdout
    assert "numpy" not in done.stderr


def test_report_on_simulated_students(run, tmp_path):
    status, out, _ = run("report --models bkt,PFA --folds 2 --max-students 50")
    assert status == 0
    assert "50 students in 2 folds" in out
    assert out.endswith("Wrote report.html\n")
    assert "Simulated students" in (tmp_path / "report.html").read_text("utf-8")


def test_column_options_give_the_same_scores(run):
    odd = LOG.assign(correct=LOG["correct"] * 4 + 3, time="soon")
    odd.set_axis(["who", "what", "how", "time"], axis=1).to_csv("odd.csv", sep=";", index=False)
    options = "--student who --skill what --correct how --no-time --pass-mark 5"
    assert run(f"compare odd.csv --models pfa {options} -o odd-scores.csv")[0] == 0
    assert run("compare log.csv --models pfa -o scores.csv")[0] == 0
    odd, plain = (pd.read_csv(f).drop(columns="fit_time") for f in ("odd-scores.csv", "scores.csv"))
    pd.testing.assert_frame_equal(odd, plain)
    assert (plain["auc_low"] < plain["auc"]).all()


def test_fit_then_predict_answered_and_unanswered_rows(run):
    assert run("fit log.csv --model bkt --set forget=true -o m.safetensors")[0] == 0
    assert load("m.safetensors").forget is True
    new = LOG.assign(correct=LOG["correct"].mask(LOG.index % 20 == 19), note="@" + LOG["skill"])
    new.rename(columns={"note": "=note"}).to_csv("new.csv", index=False)
    status, out, err = run("predict m.safetensors new.csv")
    assert (status, err) == (0, "")
    table = pd.read_csv(io.StringIO(out))
    X, y = make_sequences(LOG)
    expected = BKTClassifier(forget=True, random_state=0).fit(X, y).predict_proba(X)[:, 1]
    np.testing.assert_allclose(table["p_correct"], expected, atol=1e-6)
    assert table["correct"].isna().sum() == 40
    assert set(table["skill"]) == {"'=1+1", "area", "'-x"}
    assert table["'=note"].tolist() == ("'" + new["note"]).tolist()


def test_predictions_keep_what_identifies_a_row(run, tmp_path):
    run("fit log.csv --model pfa -o m.safetensors")
    rows = "student,n,skill,correct,id\nb,2,area|new,,007\na,1,area,,008\nb,1,area,1,009\n"
    (tmp_path / "new.csv").write_text(rows)
    status, _, err = run("predict m.safetensors new.csv --order n --skill-sep | -o out.csv")
    assert status == 0
    assert err.startswith("warning: The model was not fitted on 1 of these 2 skills")
    table = pd.read_csv("out.csv", dtype=str).set_index("id").sort_index()
    assert table[["student", "n", "skill"]].to_numpy().tolist() == [
        ["b", "2", "area|new"],
        ["a", "1", "area"],
        ["b", "1", "area"],
    ]
    assert table["p_correct"]["008"] == table["p_correct"]["009"]


def test_predict_finds_the_columns_that_a_model_reads(run):
    log = LOG.assign(group=np.array(["a", "b"])[LOG["student"] % 2])
    X, y = make_sequences(log, features=["group"])
    model = BKTClassifier(prior_by="group", random_state=0).fit(X, y)
    log.rename(columns={"group": "Group"}).to_csv("groups.csv", index=False)
    run("fit groups.csv --features group --model bkt --set prior_by=group -o m.safetensors")
    table = pd.read_csv(io.StringIO(run("predict m.safetensors groups.csv")[1]))
    np.testing.assert_allclose(table["p_mastery"], model.predict_mastery(X), atol=1e-6)
    assert "'group', which the log lacks" in run("predict m.safetensors log.csv")[2]


def test_predict_does_without_the_times_that_the_model_had(run):
    LOG.assign(time=LOG.index * 60).to_csv("timed.csv", index=False)
    run("fit timed.csv --model das3h -o m.safetensors")
    status, out, err = run("predict m.safetensors log.csv")
    assert (status, len(out.splitlines())) == (0, 1 + len(LOG))
    assert "each row's time" in err
    assert out.startswith("student,skill,correct,p_correct\n")


def test_predict_says_when_it_folds_rows(run, tmp_path):
    run("fit log.csv --model pfa -o m.safetensors")
    for item, n_rows in ("q", 1), ("", 2):
        rows = f"student,skill,item,correct\na,area,{item},\na,-x,{item},\n"
        (tmp_path / "new.csv").write_text(rows)
        _, out, err = run("predict m.safetensors new.csv")
        assert len(out.splitlines()) == 1 + n_rows
        assert ("1 of the rows became part" in err) == (n_rows == 1)


def test_ambiguous_dates_can_be_settled(run):
    LOG.assign(date=[f"01/0{1 + n % 20 // 10}/2024" for n in LOG.index]).to_csv(
        "d.csv", index=False
    )
    assert "--day-first or --month-first" in run("audit d.csv")[2]
    assert run("audit d.csv --day-first")[0] == 0


def test_a_leak_is_one_line_of_warning_and_an_exit_status(run):
    twins = pd.concat([LOG, LOG.assign(skill=LOG["skill"] + "2")]).sort_index(kind="stable")
    twins.to_csv("twins.csv", index=False)
    assert run("audit log.csv")[0] == 0
    assert run("audit twins.csv")[0] == 3
    status, _, err = run("compare twins.csv --models pfa")
    assert status == 0
    assert [line.split(":")[0] for line in err.splitlines()] == ["twins.csv", "warning"]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("compare absent.csv", 1, "absent.csv"),
        ("compare log.csv --skill nope", 1, 'Choose with --skill "..." from'),
        ("compare half.csv", 1, "Pass --pass-mark, the lowest"),
        ("compare log.csv --models pfa --folds 41", 1, "Lower --folds"),
        ("compare log.csv --models pfa --split time", 1, "--split step"),
        ("compare --skill-sep ;", 1, "--skill-sep says"),
        ("compare --models lstm", 2, "bkt, pfa"),
        ("compare log.csv --item correct", 1, "holds the outcomes"),
        ("compare log.csv -o scores.xlsx", 1, "End its name in .csv"),
        ("fit log.csv --model bkt --set guess_by=kind -o m", 1, "--item or --features"),
        ("compare --folds 1", 2, "between 2"),
        ("report log.csv -o ./log.csv", 1, "also an input"),
        ("report log.csv -o link.csv", 1, "also an input"),
        ("report log.csv -o .", 1, "folder"),
        ("report log.csv -o no/page.html", 1, "does not exist"),
        ("fit log.csv --model pfa -o log.csv", 1, "also an input"),
        ("fit log.csv --model pfa --set depth=1 -o m", 1, "only alpha, counts"),
        ("fit log.csv --model pfa --set alpha=-1 -o m", 1, "'alpha'"),
        ("predict half.csv log.csv -o half.csv", 1, "also an input"),
        ("predict half.csv log.csv", 1, "not a model"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(run, tmp_path, line, status, message):
    LOG.assign(correct=LOG["correct"] / 2).to_csv("half.csv", index=False)
    os.link("log.csv", "link.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    found, out, err = run(line)
    assert (found, out) == (status, "")
    assert err.splitlines()[-1].startswith("error: ")
    assert message in err.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

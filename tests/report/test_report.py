import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from sklearn_kt import BKTClassifier, DKTClassifier, PFAClassifier, make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.report import make_report

LABELS = ["<script>alert(1)</script>", "$\\frac{$", "{{ 7 * 7 }} & \x01", "_分数", None]
NO_LEARNING = {"prior": 0, "learn": 0, "guess": 0.5}


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(report.to_html())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def probed(log):
    dkt = DKTClassifier(16, max_epochs=6, learning_rate=0.04, random_state=0)
    return make_report(*make_sequences(log), models=[dkt, PFAClassifier()], cv=2)


@pytest.fixture(scope="module")
def report():
    log = make_students(400, 5, 40, stay=0.8, random_state=0)
    return probed(log.assign(skill=np.array(LABELS, object)[log["skill"]]))


def test_the_page_stands_alone_and_labels_stay_text(report):
    page = Page(report)
    assert "script" not in page.tags
    assert all(label in page.text for label in LABELS[:-1])
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    images = [a.partition(",")[2] for a in page.addresses if a.startswith("data:image")]
    assert len(images) == 6
    drawn = "".join(ElementTree.fromstring(base64.b64decode(images[-1])).itertext())
    assert all(label in drawn for label in (LABELS[0], LABELS[1], LABELS[3]))


def test_the_page_shows_the_figures(report):
    text = Page(report).text
    assert report.comparison.scores.index.tolist() == ["Skill average", "DKT", "PFA"]
    assert f"{report.comparison.scores.loc['DKT', 'auc']:.3f} ±" in text
    assert all(question.sentences[0] in text for question in report.questions)
    assert not re.search(r"\bnan\b", text)
    assert report.skills["answers"].sum() == 16_000


def test_separate_skills_and_one_ability_get_opposite_verdicts(report):
    assert report.questions[1].verdict == "Mostly skills"
    one_ability = probed(make_students(400, 5, 20, ability=1.5, **NO_LEARNING, random_state=0))
    assert one_ability.questions[1].verdict == "Mostly ability"


def test_coin_flips_get_no_verdict():
    found = probed(make_students(60, 3, 20, **NO_LEARNING, random_state=0))
    assert [q.verdict for q in found.questions] == ["None stands out", *["Cannot tell"] * 3]


@pytest.mark.filterwarnings("ignore:Neighbouring rows")
def test_a_leak_is_announced():
    log = make_students(200, 3, 20, stay=0.9, random_state=0)
    found = probed(pd.concat([log, log.assign(skill=log.skill + 3)]).sort_index(kind="stable"))
    assert "probably too high" in Page(found).text
    assert found.audit.leaks == ["twin_skills"]


def test_one_skill_and_ten_students():
    found = probed(make_students(10, 1, 40, random_state=0))
    assert [q.verdict for q in found.questions[1:3]] == ["Cannot tell"] * 2
    assert "only 10 students" in Page(found).text


def test_skill_parameters_follow_their_labels(tmp_path):
    log = make_students(1500, 2, 20, learn=[0.05, 0.4], stay=0, random_state=0)
    log = log[(log.skill == 1) | (log.student < 1200)]
    found = make_report(*make_sequences(log), models=[BKTClassifier()], cv=2)
    assert found.skills.index.tolist() == [1, 0]
    assert found.skills["learn"].tolist() == pytest.approx([0.4, 0.05], abs=0.04)
    found.save(tmp_path / "page.html")
    assert "DKT was not among the models" in (tmp_path / "page.html").read_text("utf-8")

import pandas as pd
import pytest

from sklearn_kt.datasets import read_log, write_pybkt, write_three_line

LOG = pd.DataFrame(
    {
        "student": ["b", "a", "b", "b"],
        "skill": [("x", "y, z"), "=1+1", None, "=1+1"],
        "correct": ["yes", "no", "no", "yes"],
        "time": [30, 5, 10, 20],
    }
)


def test_three_line_keeps_whole_numbers(tmp_path):
    write_three_line(LOG.assign(skill=[7, 0, 12, 7]), tmp_path / "out")
    assert (tmp_path / "out").read_text() == "3\n12,7,7\n0,1,1\n1\n0\n0\n"


def test_three_line_numbers_other_skills(tmp_path):
    meanings = write_three_line(LOG, tmp_path / "out")
    back = read_log(tmp_path / "out")
    skills = meanings[back["skill"]].tolist()
    assert pd.isna(skills[0])
    assert skills[1:] == ["=1+1", ("x", "y, z"), "=1+1"]
    assert back["correct"].tolist() == [0, 1, 1, 0]


def test_pybkt(tmp_path):
    write_pybkt(LOG, tmp_path / "out")
    assert (tmp_path / "out").read_text().splitlines() == [
        "order_id,user_id,skill_name,correct",
        "1,b,,0",
        "2,b,'=1+1,1",
        "3,b,x,1",
        '3,b,"y, z",1',
        "4,a,'=1+1,0",
    ]
    assert read_log(tmp_path / "out")["skill"].tolist() == [None, "=1+1", ("x", "y, z"), "=1+1"]


@pytest.mark.parametrize("write", [write_pybkt, write_three_line])
def test_a_bad_log_leaves_the_file_alone(save, write):
    path = save("precious")
    with pytest.raises(ValueError, match="pass_mark"):
        write(LOG.assign(correct=0.5), path)
    assert path.read_text() == "precious"

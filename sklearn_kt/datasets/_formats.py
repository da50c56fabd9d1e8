"""The known formats, each a declaration of its columns and its publisher's conventions.

Column names are written as `simplify` leaves them. For each role, the first one present wins.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace


def simplify(name: str) -> str:
    """Drop the case, spacing and punctuation of a column name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Format:
    name: str
    signature: str  # the columns that identify it
    roles: Mapping[str, str]
    skill_sep: str | None = None  # a pattern
    missing: tuple[str, ...] = ()  # labels that stand for an empty cell
    words: Mapping[str, str] = field(default_factory=dict)  # outcomes beyond the usual ones
    partial_is_wrong: bool = False
    kc_models: bool = False  # skills are in columns named KC (model)
    epoch_seconds: bool = False
    fold_ties: bool = False  # without response ids, rows alike in time and item are one answer
    lists: bool = False  # a row is a student and a cell is a comma-separated list
    numbered: bool = False  # the file does not name its students


_WHO = "student user learner pupil participant anonstudent"
_WHAT = "skill kc knowledgecomponent concept topic objective learningobjective standard tag"


def _spellings(nouns: str) -> str:
    endings = "", "id", "s", "ids", "name", "names", "number", "no", "code"
    return " ".join(noun + ending for noun in nouns.split() for ending in endings)


# Some roles serve only while reading: `order` sorts rows, `maybe_response` is used if it behaves
# like an answer's id, `clock` completes a date and `step` an item, `time2` and `time3` fill gaps
# in `time`, and `attempt`, `repeat` and `mask` mark rows that are not answers of their own.
TABLE = Format(
    "table",
    "",
    {
        # An id beats a name, which two students may share.
        "student": f"{_WHO.replace(' ', 'id ')}id {_spellings(_WHO)} uid sid email name",
        "skill": f"{_spellings(_WHAT)} kcdefault",
        "correct": "correct iscorrect wascorrect correctness answeredcorrectly correctfirstattempt "
        "firstattemptcorrect outcome success isright right result score response",
        "item": f"{_spellings('item question problem exercise task')} qid contentid",
        "time": "timestamp datetime timestampms timestamputc answeredat submittedat answertime "
        "eventtime createdat dateanswered date starttime startedat time endtime completedat ts "
        "finishedat attemptedat answerdate attemptdate submissiondate submissiontime "
        "completiondate datecompleted datesubmitted datetaken",
        "clock": "time starttime",
        "order": "orderid order sequencenumber seq",
        "response": "responseid interactionid logid",
        "maybe_response": "response answerid orderid",
    },
)
_ASSISTMENTS = {"student": "userid", "correct": "correct", "item": "problemid"}
_ASSISTMENTS_2009 = Format(
    "ASSISTments 2009",
    "orderid userid problemid correct skillid",
    {**_ASSISTMENTS, "skill": "skillid listskillids", "order": "orderid", "response": "orderid"},
    skill_sep=r"(?<=\d)[_;](?=\d)",
    partial_is_wrong=True,
)
_STUDENT_STEP = Format(
    "DataShop student-step",
    "anonstudentid firstattempt",
    {
        "student": "anonstudentid",
        "correct": "correctfirstattempt firstattempt outcome",
        "item": "problemname",
        "step": "stepname",
        "time": "firsttransactiontime stepstarttime time stependtime",
        "time2": "stepstarttime",
        "time3": "stependtime",
        "order": "row",
        "attempt": "attemptatstep",
    },
    skill_sep="~~",
    missing=(".",),
    words={
        **dict.fromkeys(["hint", "initial_hint", "hint_level_change", "error", "bug"], "0"),
        **dict.fromkeys(["study", "unknown", "ungraded"], ""),
        "ok": "1",
    },
    kc_models=True,
    fold_ties=True,
)
PYKT = Format(
    "pyKT",
    "uid responses",
    {
        "student": "uid",
        "skill": "concepts questions",
        "correct": "responses",
        "item": "questions",
        "time": "timestamps",
        "repeat": "isrepeat",
        "mask": "selectmasks",
    },
    skill_sep="_",
    lists=True,
)

FORMATS = (
    _ASSISTMENTS_2009,
    replace(_ASSISTMENTS_2009, signature="orderid userid problemid correct listskillids"),
    Format(
        "ASSISTments 2012",
        "problemlogid userid problemid correct starttime",
        {
            **_ASSISTMENTS,
            "skill": "skillid skill",
            "time": "starttime",
            "time2": "endtime",
            "order": "problemlogid",
            "response": "problemlogid",
        },
        partial_is_wrong=True,
    ),
    Format(
        "ASSISTments 2015",
        "userid logid sequenceid correct",
        {**_ASSISTMENTS, "skill": "sequenceid", "order": "logid", "response": "logid"},
        partial_is_wrong=True,
    ),
    Format(
        "ASSISTments 2017",
        "studentid problemid skill correct starttime actionnum",
        {
            **_ASSISTMENTS,
            "student": "studentid",
            "skill": "skill",
            "time": "starttime",
            "order": "actionnum",
            "attempt": "attemptcount",
        },
        missing=("noskill",),
        partial_is_wrong=True,
        epoch_seconds=True,
        fold_ties=True,
    ),
    replace(_STUDENT_STEP, name="KDD Cup 2010", signature="anonstudentid correctfirstattempt"),
    _STUDENT_STEP,
    replace(
        _STUDENT_STEP, name="DataShop transaction", signature="anonstudentid attemptatstep outcome"
    ),
    PYKT,
    replace(TABLE, name="pyBKT", signature="orderid userid skillname correct", words={"-1": ""}),
    replace(TABLE, name="Gervet", signature="userid itemid timestamp correct skillid"),
    TABLE,
)

# Files without a header: what each line of a student's block holds, after the first.
THREE_LINE = Format("three-line", "", {}, numbered=True)
BLOCKS = {
    1: (THREE_LINE, ("skill", "correct")),
    2: (PYKT, ("item", "skill", "correct", "time", "")),
}

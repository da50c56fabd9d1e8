"""The one pass over a student's answers that yields every feature.

The state is a header, then a long record for the student and each skill that they have met, a
short one for each item, and an event (time, 2 * record + outcome) for each entry in a record that
the longest time window still holds.
"""

import math
from typing import Any

import numpy as np

from sklearn_kt._compute.jit import inlined, kernel
from sklearn_kt.preprocessing.features._difficulty import ABILITY_PRECISION
from sklearn_kt.preprocessing.features._records import (
    ATTEMPTS,
    CERTAINTY,
    KEY,
    LEVEL,
    LONG,
    N_LONG,
    N_SHORT,
    SHORT,
    TIME,
    WINS,
    add_long,
    add_short,
    count_answer,
    follow_answer,
    follow_extras,
)

Array = np.ndarray

# The header ends with each window's oldest event.
_N_RECORDS, _N_ITEMS, _N_EVENTS, _ABILITY, _INFORMATION, _OLDEST = range(6)

QUESTION_NAMES = (
    *("difficulty", "skill_difficulty", "item_difficulty", "item_evidence"),
    *("ability", "log_odds", "n_skills", "weakest_level"),
)
# The first four come from the table of difficulties.
_OWN_ABILITY, _LOG_ODDS, _N_SKILLS, _WEAKEST, _N_QUESTION = range(4, 9)

# The variance of a level before any answer, and how much each answer adds to it.
_STUDENT_VARIANCE, _STUDENT_DRIFT = 0.5, 0.004
_SKILL_VARIANCE, _SKILL_DRIFT = 0.6, 0.03


def start_state(n_windows: int, n_extras: int) -> Array:
    """The state of a student without answers."""
    state = np.zeros(_OLDEST + n_windows + LONG + 2 * n_windows + 3 * n_extras)
    state[_N_RECORDS] = 1
    return state


@inlined
def _probe(index: Array, records: Array, key: int) -> Any:
    """Where a hash index has, or would have, the key's record. Its size is a power of 2."""
    place = (key * 2654435761 >> 15) & (len(index) - 1)
    while index[place] >= 0 and records[index[place], KEY] != key:
        place = (place + 1) & (len(index) - 1)
    return place


@inlined
def _find(index: Array, records: Array, key: int) -> Any:
    """The number of the key's record, or else -1: the last record stays blank."""
    return index[_probe(index, records, key)]


@inlined
def _claim(index: Array, records: Array, key: int, header: Array, counter: int) -> Any:
    """The number of the key's record, which is opened if it is new."""
    place = _probe(index, records, key)
    if index[place] < 0:
        index[place] = int(header[counter])
        records[index[place], KEY] = key
        header[counter] += 1
    return index[place]


@kernel
def _unpack(state: Array, at: int, count: int, room: int, width: int) -> tuple[Array, int]:
    """``count`` rows from ``state[at:]`` with room for more, and where they end in the state."""
    flat = np.zeros((count + room + 1) * width)
    for place in range(count * width):
        flat[place] = state[at + place]
    return flat.reshape(-1, width), at + count * width


@kernel
def _index(records: Array, first: int, stop: int) -> Array:
    size = 2
    while size < 2 * len(records):
        size *= 2
    index = np.full(size, -1, np.int32)
    for number in range(first, stop):
        index[_probe(index, records, int(records[number, KEY]))] = number
    return index


@inlined
def _pack(state: Array, at: int, rows: Array, first: int, stop: int) -> Any:
    for row in range(first, stop):
        for field in range(rows.shape[1]):
            state[at] = rows[row, field]
            at += 1
    return at


@inlined
def _tally(records: Array, event: Array, window: int, change: int) -> None:
    number, correct = int(event[1]) >> 1, int(event[1]) & 1
    records[number, LONG + 2 * window] += change
    records[number, LONG + 2 * window + 1] += change * correct


@inlined
def _slide(header: Array, records: Array, events: Array, windows: Array, now: float) -> None:
    """Make the windows end at ``now``. A what-if query may have left them further on."""
    for window in range(len(windows)):
        oldest = int(header[_OLDEST + window])
        while oldest < header[_N_EVENTS] and now - events[oldest, 0] >= windows[window]:
            _tally(records, events[oldest], window, -1)
            oldest += 1
        while oldest > 0 and now - events[oldest - 1, 0] < windows[window]:
            oldest -= 1
            _tally(records, events[oldest], window, 1)
        header[_OLDEST + window] = oldest


@inlined
def _clock(student: Array, times: Array, position: int, usual_gap: float) -> Any:
    """The time, which never runs backward. A missing one is the usual gap after the last."""
    if len(times) == 0 or not math.isfinite(times[position]):
        return student[TIME] + usual_gap
    return max(times[position], student[TIME]) if student[ATTEMPTS] else times[position]


@inlined
def _rate(header: Array, records: Array, members: Array, difficulty: float, correct: int) -> None:
    """Update the Rasch ability, and by a Kalman step the drifting levels of ``members``."""
    chance = 1 / (1 + math.exp(difficulty - header[_ABILITY]))
    header[_INFORMATION] += chance * (1 - chance)
    header[_ABILITY] += (correct - chance) / (ABILITY_PRECISION + header[_INFORMATION])

    share = 1 / max(len(members) - 1, 1)
    log_odds, spread = -difficulty, 0.0
    for number in members:
        prior, part = (_SKILL_VARIANCE, share) if number else (_STUDENT_VARIANCE, 1.0)
        log_odds += part * records[number, LEVEL]
        spread += part * (prior - records[number, CERTAINTY])
    chance = 1 / (1 + math.exp(-log_odds))
    information = chance * (1 - chance)
    for number in members:
        prior, drift = (
            (_SKILL_VARIANCE, _SKILL_DRIFT) if number else (_STUDENT_VARIANCE, _STUDENT_DRIFT)
        )
        variance = prior - records[number, CERTAINTY]
        gain = variance / (1 + information * spread)
        records[number, LEVEL] += gain * (correct - chance)
        learnt = gain * variance * information * (share if number else 1.0)
        records[number, CERTAINTY] = max(records[number, CERTAINTY] + learnt - drift, 0.0)


@kernel
def scan_features(
    starts: Array,
    answered: Array,
    correct: Array,
    query_starts: Array,
    step: Array,
    asked: Array,
    answer_times: Array,
    query_times: Array,
    extras: Array,
    skill_starts: Array,
    skills: Array,
    items: Array,
    n_skills: int,
    table: Array,
    windows: Array,
    usual_gap: float,
    typical: Array,
    columns: Array,
    by_skill: bool,
    start: Array,
) -> tuple[Array, Array, Array]:
    """The chosen ``columns`` of each query, counts for each of its skills, and the last state.

    The counts, if ``by_skill``, are log(1 + attempts) and log(1 + wins): ever, then by window.
    """
    n_windows = len(windows)
    width = LONG + 2 * n_windows + 3 * len(typical)
    block = N_SHORT + N_LONG + 2 * n_windows + 2 * len(typical)
    row = np.empty(_N_QUESTION + 2 * block + N_SHORT)
    values = np.empty((len(asked), len(columns)), np.float32)
    n_terms = 0
    for question in asked:
        n_terms += by_skill * (skill_starts[question + 1] - skill_starts[question])
    terms, term = np.empty((n_terms, 2 + 2 * n_windows), np.float32), 0
    state = start.copy()

    for sequence in range(len(starts) - 1):
        first, stop = starts[sequence], starts[sequence + 1]
        n_entries, widest = stop - first, 0
        for answer in range(first, stop):
            size = skill_starts[answered[answer] + 1] - skill_starts[answered[answer]]
            n_entries, widest = n_entries + size, max(widest, size)
        header, members = start[: _OLDEST + n_windows].copy(), np.zeros(1 + widest, np.int64)
        room = min(n_entries, n_skills)
        records, at = _unpack(start, len(header), int(header[_N_RECORDS]), room, width)
        seen, at = _unpack(start, at, int(header[_N_ITEMS]), min(stop - first, len(items)), SHORT)
        events, at = _unpack(start, at, int(header[_N_EVENTS]), n_entries * (n_windows > 0), 2)
        skill_index = _index(records, 1, int(header[_N_RECORDS]))
        item_index = _index(seen, 0, int(header[_N_ITEMS]))
        student, query = records[0], query_starts[sequence]

        for answer in range(first, stop + 1):
            position = student[ATTEMPTS]
            while query < query_starts[sequence + 1] and step[query] == answer - first:
                question, now = asked[query], _clock(student, query_times, query, usual_gap)
                _slide(header, records, events, windows, now)
                row.fill(0)
                size, weakest = skill_starts[question + 1] - skill_starts[question], np.inf
                for member in range(skill_starts[question], skill_starts[question + 1]):
                    record = records[_find(skill_index, records, skills[member])]
                    at = add_short(row, _N_QUESTION + block, record, position, now)
                    add_long(row, at, record, typical)
                    row[_LOG_ODDS] += record[LEVEL] / size
                    weakest = min(weakest, record[LEVEL])
                    if by_skill:
                        terms[term, 0] = math.log(1 + record[ATTEMPTS])
                        terms[term, 1] = math.log(1 + record[WINS])
                        for field in range(2 * n_windows):
                            terms[term, 2 + field] = math.log(1 + record[LONG + field])
                        term += 1
                for at in range(_N_QUESTION + block, _N_QUESTION + 2 * block):
                    row[at] /= max(size, 1)
                add_long(row, add_short(row, _N_QUESTION, student, position, now), student, typical)
                record = seen[_find(item_index, seen, items[question])]
                add_short(row, _N_QUESTION + 2 * block, record, position, now)
                for at in range(_OWN_ABILITY):
                    row[at] = table[question, at]
                row[_OWN_ABILITY], row[_N_SKILLS] = header[_ABILITY], size
                row[_WEAKEST] = weakest if size else 0.0
                row[_LOG_ODDS] += student[LEVEL] - table[question, 0]
                for at in range(len(columns)):
                    values[query, at] = row[columns[at]]
                query += 1
            if answer == stop:
                break

            question, now = answered[answer], _clock(student, answer_times, answer, usual_gap)
            right, difficulty, size = correct[answer], table[question, 0], 1
            for member in range(skill_starts[question], skill_starts[question + 1]):
                members[size] = _claim(skill_index, records, skills[member], header, _N_RECORDS)
                size += 1
            _rate(header, records, members[:size], difficulty, right)
            residual = right - 1 / (1 + math.exp(difficulty))
            for number in members[:size]:
                count_answer(records[number], right, position, now)
                follow_answer(records[number], right, difficulty, residual)
                follow_extras(records[number], extras[answer])
                if n_windows:
                    event = events[int(header[_N_EVENTS])]
                    event[0], event[1] = now, 2 * number + right
                    header[_N_EVENTS] += 1
                    for window in range(n_windows):
                        _tally(records, event, window, 1)
            if items[question] >= 0:
                number = _claim(item_index, seen, items[question], header, _N_ITEMS)
                count_answer(seen[number], right, position, now)

        if sequence == len(starts) - 2:
            _slide(header, records, events, windows, student[TIME])
            state = _packed(header, records, seen, events)
    return values, terms, state


@kernel
def _packed(header: Array, records: Array, items: Array, events: Array) -> Array:
    """The flat state, without the events that have left the last window, which is the longest."""
    n_records, n_items = int(header[_N_RECORDS]), int(header[_N_ITEMS])
    n_events, expired = int(header[_N_EVENTS]), int(header[-1]) if len(header) > _OLDEST else 0
    size = n_records * records.shape[1] + n_items * SHORT + 2 * (n_events - expired)
    state = np.empty(len(header) + size)
    for field in range(len(header)):
        state[field] = header[field] - expired * (field == _N_EVENTS or field >= _OLDEST)
    at = _pack(state, len(header), records, 0, n_records)
    _pack(state, _pack(state, at, items, 0, n_items), events, expired, n_events)
    return state

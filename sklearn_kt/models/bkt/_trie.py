"""From a batch to the nodes over which the likelihood runs.

An event is one skill's share of an answer or of a query with its target. Only queries have
weight, and only answers have descendants, so an answer in a history is never a target. Students
whose events on a skill begin alike share them as nodes of a trie.
"""

from typing import NamedTuple

import numpy as np

from sklearn_kt._compute.jit import kernel
from sklearn_kt._compute.ragged import offsets_of
from sklearn_kt.models.bkt._table import (
    BASE,
    BITS,
    EMIT,
    FIRST_ANSWER,
    MOVE,
    PAIR,
    START,
    UNKNOWN,
    Table,
    Variant,
    class_keys,
    move_row,
    prior_row,
)
from sklearn_kt.sequences import Batch, Questions

Array = np.ndarray

RIGHT, ANSWERED, NEW_STUDENT = 1, 2, 4  # an event's flags
# A node's columns: its parent (or -1 - the row of its prior), then as their names say.
SOURCE, MOVE_ROW, EMIT_ROW, OUTCOME, GAP, BASE_ROW = range(6)


class Events(NamedTuple):
    member: Array  # the position in `Questions.skills`
    parent: Array  # the student's last answer on the skill, or -1
    gap: Array  # how many answers lie between the two, where forgetting counts them
    flags: Array
    weight: Array


@kernel
def _list_events(
    starts: Array,
    answered: Array,
    correct: Array,
    query_starts: Array,
    step: Array,
    asked: Array,
    y: Array,
    weight: Array,
    skill_starts: Array,
    skills: Array,
    buckets: Array,
    max_depth: int,
    gaps: bool,
    join: bool,
    latest: Array,
    cursors: Array,
    events: Events,
) -> None:
    """Write each event at its bucket's cursor and move that on. Empty ``events`` only counts."""
    members, parents, gap, event_flags, event_weight = events
    for sequence in range(len(starts) - 1):
        answer, query, news = starts[sequence], query_starts[sequence], NEW_STUDENT
        while answer < starts[sequence + 1] or query < query_starts[sequence + 1]:
            now, end = answer - starts[sequence], query_starts[sequence + 1]
            if query < end and step[query] == now:
                question, flags, counts = asked[query], np.int64(y[query]), weight[query]
                query += 1
                last = query == end or step[query] > now
                if join and last and answer < starts[sequence + 1]:  # usually they are the same
                    same = answered[answer] == question and correct[answer] == flags
                    flags |= ANSWERED if same else 0
            else:
                question, flags, counts = answered[answer], correct[answer] | ANSWERED, 0.0
            for member in range(skill_starts[question], skill_starts[question + 1]):
                skill = skills[member]
                bucket, seen = buckets[skill], latest[skill, 0] == sequence
                depth = latest[skill, 3] if seen else 0
                if bucket < 0 or depth >= max_depth:
                    continue
                event = cursors[bucket]
                cursors[bucket] += 1
                if len(members):
                    members[event], parents[event] = member, latest[skill, 1] if seen else -1
                    event_flags[event], event_weight[event] = flags | news, counts
                    if gaps:
                        gap[event] = now - latest[skill, 2] - 1 if seen else 0
                if flags & ANSWERED:
                    latest[skill, 0], latest[skill, 1] = sequence, event
                    latest[skill, 2], latest[skill, 3] = now, depth + 1
            answer += 1 if flags & ANSWERED else 0
            news = 0


def list_events(
    batch: Batch, y: Array, weight: Array, variant: Variant, buckets: Array, max_depth: int = 2**31
) -> tuple[Events, Array]:
    """The events sorted stably by their skill's bucket (-1 drops it), and the buckets' offsets."""
    questions, gaps = batch.questions, variant.forget == "intervening"
    given = (*batch.arrays, y, weight, questions.skill_starts, questions.skills, buckets)
    options = max_depth, gaps, variant.prior_by != FIRST_ANSWER

    def run(size: int, cursors: Array) -> Events:
        kinds = (size, "i4"), (size, "i4"), (size * gaps, "i4"), (size, "i1"), (size, "f4")
        events = Events(*(np.empty(*kind) for kind in kinds))
        _list_events(*given, *options, np.full((len(buckets), 4), -1), cursors, events)
        return events

    sizes = np.zeros(buckets.max() + 1, np.int64)
    run(0, sizes)
    offsets = offsets_of(sizes)
    if offsets[-1] >= 2**31:
        raise ValueError("BKT takes 2 billion answers at a time. Give the rest to partial_fit.")
    return run(offsets[-1], offsets.copy()), offsets


def classes_in(events: Events, questions: Questions, table: Table) -> list[Array]:
    """The keys of the classes that the events need."""
    found = []
    for kind in range(3):
        if not table.variant.column(kind):
            continue
        skills, labels = table.labels(questions, kind)
        if kind == MOVE and table.variant.pair_by:
            skills, own, first = skills[events.member], labels[events.member], events.parent < 0
            labels, previous = (
                np.where(first, START, own),
                np.where(first, START, own[events.parent]),
            )
            keys = class_keys(skills, kind, labels, previous)
        else:
            keys = class_keys(skills, kind, labels)
        found.append(keys[(labels != UNKNOWN) & (keys >> BITS & START != UNKNOWN)])
    return found


@kernel
def _link(
    events: Events, first: int, members: Array, keys: Array, nodes: Array, paths: Array
) -> None:
    event_members, parents, gaps, flags, _ = events
    level = 0
    for node in range(len(nodes)):
        event = first + node
        member, parent, right = event_members[event], parents[event], flags[event] & RIGHT
        base, gap = members[member, BASE], gaps[event] if len(gaps) else 0
        if node and base != nodes[node - 1, BASE_ROW]:
            level = node
        if parent < 0:
            row = prior_row(members, member, right if flags[event] & ANSWERED else -1)
            source, previous, path = -1 - row, START, level << 32 | row - base
        else:
            source, previous = parent - first, members[event_members[parent], PAIR] & START
            path = paths[source]
        move, emit = move_row(members, keys, member, previous), members[member, EMIT]
        nodes[node, SOURCE], nodes[node, MOVE_ROW], nodes[node, EMIT_ROW] = source, move, emit
        nodes[node, OUTCOME], nodes[node, GAP], nodes[node, BASE_ROW] = right, gap, base
        symbol = ((gap * 1_000_003 + move - base) * 1_000_003 + emit - base) * 2 + right
        digest = ((path & 0xFFFFFFFF) * 0x2545F4914F6CDD1D + symbol) * 0x5851F42D4C957F2D
        paths[node] = (path >> 32) + (parent >= 0) << 32 | (digest >> 32) & 0xFFFFFFFF


def link(events: Events, span: range, members: Array, keys: Array) -> tuple[Array, Array]:
    """A node for each event, and a key that sorts them by skill, depth and a hash of the path."""
    nodes, paths = np.empty((len(span), 6), np.int32), np.empty(len(span), np.int64)
    _link(events, span.start, members, keys, nodes, paths)
    return nodes, paths


@kernel
def _merge(
    nodes: Array, weight: Array, order: Array, node_of: Array, trie: Array, totals: Array
) -> int:
    size, root, skill = 0, 0, -1
    for old in order:
        base, source = nodes[old, BASE_ROW], nodes[old, SOURCE]
        if base != skill:
            root, skill = size, base
        trie[size, SOURCE] = source + base if source < 0 else node_of[source] - root
        trie[size, MOVE_ROW] = nodes[old, MOVE_ROW] - base
        trie[size, EMIT_ROW] = nodes[old, EMIT_ROW] - base
        trie[size, OUTCOME], trie[size, GAP] = nodes[old, OUTCOME], nodes[old, GAP]
        trie[size, BASE_ROW] = 0
        same = size > root  # the hash only brings equal nodes together; this decides
        for column in range(BASE_ROW):
            same &= trie[size, column] == trie[size - 1, column]
        size += not same
        node_of[old] = size - 1
        totals[size - 1] += weight[old]
    return size


def tries(events: Events, offsets: Array, members: Array, keys: Array) -> list[tuple[Array, Array]]:
    """The nodes and weights of each bucket, with rows counted from the skill's first.

    Their order does not depend on that of the students. It is by depth, so that a node seldom
    waits for the one before it.
    """
    nodes, paths = link(events, range(offsets[0], offsets[-1]), members, keys)
    order, node_of = np.argsort(paths), np.empty(len(nodes), np.int32)
    trie, totals = np.empty_like(nodes), np.zeros(len(nodes))
    size = _merge(nodes, events.weight[offsets[0] :], order, node_of, trie, totals)
    weight, cuts = totals[:size].astype(np.float32), offsets - offsets[0]
    ends = np.append(node_of[order[cuts[cuts < len(order)]]], [size] * (cuts == len(order)).sum())
    bounds = ends.astype(np.int64).tolist()
    return [(trie[a:b], weight[a:b]) for a, b in zip(bounds, bounds[1:], strict=False)]

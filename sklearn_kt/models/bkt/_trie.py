"""From a batch to the nodes over which the likelihood runs.

An event is one skill's share of an answer or of a query with its target. Only queries have
weight, and only answers have descendants, so an answer in a history is never a target. Students
whose events on a skill begin alike share them as nodes of a trie.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sklearn_kt._compute.jit import lean_kernel
from sklearn_kt._compute.ragged import offsets_of
from sklearn_kt.models.bkt._table import (
    BASE,
    BITS,
    EMIT,
    FIRST_ANSWER,
    MOVE,
    OPENING,
    PAIR,
    PRIOR,
    START,
    UNKNOWN,
    Table,
    Variant,
    class_keys,
    move_row,
)
from sklearn_kt.sequences import Batch, Questions

Array = np.ndarray
Trie = tuple[Array, Array]  # nodes, and their weights

RIGHT, ANSWERED, NEW_STUDENT = 1, 2, 4  # an event's flags
_POOLED_DEPTH = 10
# A node's columns: its parent (or -1 - the row of its prior), then as their names say.
SOURCE, MOVE_ROW, EMIT_ROW, OUTCOME, GAP, BASE_ROW = range(6)


class Events(NamedTuple):
    member: Array  # the position in `Questions.skills`
    parent: Array  # the student's last answer on the skill, or -1
    gap: Array  # how many answers lie between the two, where forgetting counts them
    flags: Array
    weight: Array


@lean_kernel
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
    gaps: bool,
    join: bool,
    latest: Array,
    cursors: Array,
    pooled: Array,
    events: Events,
) -> None:
    """Write each event at its bucket's cursor and move that on.

    With empty ``events``, only count them, and add their weights and gaps to ``pooled``, a binary
    heap of the outcomes with which any skill begins.
    """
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
                if bucket < 0:
                    continue
                event, since = cursors[bucket], now - latest[skill, 2] - 1 if seen else 0
                cursors[bucket] += 1
                path = 2 * (latest[skill, 3] if seen else 1) + (flags & RIGHT)
                if len(members):
                    members[event], parents[event] = member, latest[skill, 1] if seen else -1
                    event_flags[event], event_weight[event] = flags | news, counts
                    if gaps:
                        gap[event] = since
                elif path < len(pooled):
                    pooled[path, 0] += counts
                    pooled[path, 1] += counts * since
                if flags & ANSWERED:
                    latest[skill, 0], latest[skill, 1], latest[skill, 2] = sequence, event, now
                    latest[skill, 3] = path if path < len(pooled) else len(pooled)
            answer += 1 if flags & ANSWERED else 0
            news = 0


def list_events(
    batch: Batch, y: Array, weight: Array, variant: Variant, buckets: Array
) -> tuple[Events, Array, Trie]:
    """The events, sorted stably by their skill's bucket. The bucket -1 drops a skill.

    Also returns the buckets' offsets, and one trie of the first answers on all skills.
    """
    questions, gaps = batch.questions, variant.forget == "intervening"
    given = (*batch.arrays, y, weight, questions.skill_starts, questions.skills, buckets)
    options, pooled = (gaps, variant.prior_by != FIRST_ANSWER), np.zeros((2 << _POOLED_DEPTH, 2))

    def run(size: int, cursors: Array) -> Events:
        kinds = (size, "i4"), (size, "i4"), (size * gaps, "i4"), (size, "i1"), (size, "f4")
        events = Events(*(np.empty(*kind) for kind in kinds))
        _list_events(*given, *options, np.full((len(buckets), 4), -1), cursors, pooled, events)
        return events

    sizes = np.zeros(buckets.max() + 1, np.int64)
    run(0, sizes)
    offsets = offsets_of(sizes)
    if offsets[-1] >= 2**31:
        raise ValueError("BKT takes 2 billion answers at a time. Give the rest to partial_fit.")
    return run(offsets[-1], offsets.copy()), offsets, _heap_trie(pooled[:, 0], pooled[:, 1] * gaps)


def _heap_trie(weight: Array, gaps: Array) -> Trie:
    """The weighted nodes of a heap and their ancestors, each with its mean gap."""
    needed = np.zeros(len(weight), bool)
    needed[np.flatnonzero(weight)[:, None] >> np.arange(_POOLED_DEPTH)] = True
    needed[:2] = False
    paths = np.flatnonzero(needed)
    nodes = np.zeros((len(paths), 6), np.int32)
    nodes[:, SOURCE], nodes[:, OUTCOME] = np.cumsum(needed)[paths >> 1] - 1, paths & 1
    nodes[:, MOVE_ROW], nodes[:, EMIT_ROW] = MOVE, EMIT
    nodes[:, GAP] = np.rint(gaps[paths] / np.maximum(weight[paths], 1e-300))
    return nodes, weight[paths].astype(np.float32)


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


@lean_kernel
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
        source, previous, path = parent - first, START, 0
        if parent < 0:
            row = members[member, PRIOR]
            if flags[event] & ANSWERED and members[member, OPENING] >= 0:
                row = members[member, OPENING] + right
            source, path = -1 - row, level << 32 | row - base
        else:
            previous, path = members[event_members[parent], PAIR] & START, paths[source]
        move, emit = move_row(members, keys, member, np.int64(previous)), members[member, EMIT]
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


@lean_kernel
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


def tries(events: Events, offsets: Array, members: Array, keys: Array) -> list[Trie]:
    """The nodes and weights of each bucket, with rows counted from the skill's first.

    Their order does not depend on that of the students. It is by depth, so that a node seldom
    waits for the one before it.
    """
    nodes, paths = link(events, range(offsets[0], offsets[-1]), members, keys)
    order, node_of = np.argsort(paths), np.empty(len(nodes), np.int32)
    trie, totals = np.empty_like(nodes), np.zeros(len(nodes))
    size = _merge(nodes, events.weight[offsets[0] :], order, node_of, trie, totals)
    weight = totals[:size].astype(np.float32)
    cuts = np.append(node_of[order], size)[offsets - offsets[0]].tolist()
    return [(trie[first:stop], weight[first:stop]) for first, stop in pairwise(cuts)]

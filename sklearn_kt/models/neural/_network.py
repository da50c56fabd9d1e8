"""The base of the torch modules, and the layers that turn questions into vectors."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sklearn_kt._compute.simd import padded
from sklearn_kt.models.neural._minibatches import Examples
from sklearn_kt.sequences import Batch, Questions

_SHARED_PACE = 0.1  # weights that all skills use drift toward a narrow update unless held back
_HALF_PACE_ROWS = 200  # a new skill with fewer rows would learn them by heart at full pace


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch on the calling thread.

    Our own pool runs whole shards side by side, which scales better than splitting small
    operations, and leaves the sums in an order that does not depend on the number of cores.
    """
    before = torch.get_num_threads()
    if before > 1:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if before > 1:
            torch.set_num_threads(before)


def as_array(tensor: Tensor) -> np.ndarray:
    """A CPU tensor as kernels take it."""
    return tensor.detach().contiguous().numpy()


def pick(table: Tensor, rows: np.ndarray) -> Tensor:
    """``table[rows]``, with the quicker backward pass."""
    return table.index_select(0, torch.as_tensor(rows, dtype=torch.int64, device=table.device))


def pad_units(tensor: Tensor) -> Tensor:
    """Fill the last axis with zeros up to whole vectors."""
    extra = padded(tensor.shape[-1]) - tensor.shape[-1]
    return F.pad(tensor, (0, extra)) if extra else tensor


def drop_out(values: Tensor, rate: float, rng: np.random.Generator | None) -> Tensor:
    """Dropout drawn from ``rng``, not from torch's global state. Without one, no dropout."""
    dropped = min(round(256 * rate), 255)
    if rng is None or not dropped:
        return values
    noise = rng.bit_generator.random_raw(-(-values.numel() // 8)).view(np.uint8)
    kept = (noise[: values.numel()] >= dropped).astype(np.float32)
    kept *= 256 / (256 - dropped)
    return values * torch.from_numpy(kept).to(values.device).view(values.shape)


class SkillTable(nn.Module):
    """A vector for each question: the mean of its skills' rows, plus a row that all share.

    The shared row lets rare skills learn from the others. An unseen skill gets the mean row.
    """

    def __init__(self, n_skills: int, width: int, scale: float, shared: bool = True) -> None:
        super().__init__()
        self.rows = nn.Parameter(scale * torch.randn(n_skills, width))
        self.shared = nn.Parameter(scale * torch.randn(width)) if shared else None

    def forward(self, questions: Questions) -> Tensor:
        """-> (questions, width)"""
        rows: Tensor = self.rows
        skills = questions.skills
        if skills.max(initial=0) >= len(rows):
            skills = np.minimum(skills, len(rows))
            rows = torch.cat([rows, rows.mean(0, keepdim=True)])
        if len(skills) == len(questions):
            vectors = pick(rows, skills)
        else:
            members = torch.as_tensor(skills, dtype=torch.int64, device=rows.device)
            begins = torch.as_tensor(questions.skill_starts[:-1], device=rows.device)
            vectors = F.embedding_bag(members, rows, begins, mode="mean")
        return vectors if self.shared is None else vectors + self.shared


class Network(nn.Module):
    """A module that gives the log-odds of a right answer at each query of a batch.

    Subclasses define ``forward``, and add ``easiness`` to its result.
    """

    skill_counts: Tensor  # the training rows of each skill, over all fits

    def __init__(self, n_skills: int) -> None:
        super().__init__()
        self.easiness = SkillTable(n_skills, 1, 0.0)
        self.register_buffer("skill_counts", torch.zeros(n_skills))

    def forward(self, batch: Batch, rng: np.random.Generator | None = None) -> Tensor:
        """-> (queries,). ``rng`` is for dropout, and is given in training only."""
        raise NotImplementedError

    def loss(self, batch: Batch, y: Tensor, weight: Tensor, rng: np.random.Generator) -> Tensor:
        """The training loss, summed over the queries."""
        return F.binary_cross_entropy_with_logits(self(batch, rng), y, weight, reduction="sum")

    def prepare(self, examples: Examples, old: "Network | None") -> None:
        """Set the weights from which training starts: those of ``old``, where there is one."""
        if old is not None:
            self._inherit(old)
        n_known = 0 if old is None else len(old.skill_counts)
        right, total, rows = (
            _sum_by_skill(examples.batch, counted, len(self.skill_counts))
            for counted in (examples.weight * examples.y, examples.weight, None)
        )
        # A new skill begins as in the model that knows its rate of right answers, and no more.
        assert self.easiness.shared is not None
        with torch.no_grad():
            usual, trust = (right.sum() + 1) / (total.sum() + 2), 10
            if old is not None:  # a small update has few students, so the old skills count more
                usual = (self.easiness.shared + self.easiness.rows[:n_known].mean()).sigmoid()
                trust = 50
            rates = ((right + trust * usual) / (total + trust)).logit()
            if old is None:
                self.easiness.shared.fill_(rates.mean())
            self.easiness.rows[n_known:, 0] = rates[n_known:] - self.easiness.shared
        self.skill_counts += rows

    def _inherit(self, old: "Network") -> None:
        """Take the weights of a network with fewer labels. New ones start as unseen ones are."""
        weights = self.state_dict()
        for name, known in old.state_dict().items():
            weights[name][: len(known)] = known
        for table in self.modules():
            if isinstance(table, SkillTable):
                rows = table.rows.data
                rows[len(old.skill_counts) :] = rows[: len(old.skill_counts)].mean(0)

    def plasticity(self, old: "Network") -> dict[Tensor, Tensor]:
        """The share of each training step that a weight takes, after ``prepare`` from ``old``.

        It follows the new rows' share of all that the weight has seen, so that a new skill is
        learned quickly and a small update does not wipe out the rest.
        """
        overall = new_share(self.skill_counts.sum()[None], old.skill_counts.sum()[None])[0]
        shares: dict[Tensor, Tensor] = dict.fromkeys(self.parameters(), _SHARED_PACE * overall)
        by_skill = new_share(self.skill_counts, old.skill_counts, _HALF_PACE_ROWS)
        return shares | {t.rows: by_skill for t in self.modules() if isinstance(t, SkillTable)}


def new_share(counts: Tensor, earlier: Tensor, imagined: int = 0) -> Tensor:
    """The part of each count that is new, as a column, had there been ``imagined`` more before."""
    added = counts - F.pad(earlier, (0, len(counts) - len(earlier)))
    return (added / (counts + imagined).clamp(min=1))[:, None]


def _sum_by_skill(batch: Batch, values: np.ndarray | None, n_skills: int) -> Tensor:
    questions = batch.questions
    by_question = np.bincount(batch.asked, values, len(questions))
    by_member = np.repeat(by_question, np.diff(questions.skill_starts))
    return torch.tensor(np.bincount(questions.skills, by_member, n_skills)[:n_skills]).float()

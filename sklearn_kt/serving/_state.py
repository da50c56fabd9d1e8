"""What is known of one student, and its form as bytes.

The bytes are a version, the start of the model's fingerprint, a checksum, and then, deflated, a
line of JSON with the unseen labels and the state. The checksum is keyed by the rest of the
fingerprint, so only a holder of the model can make bytes that reach its kernels.
"""

import hashlib
import hmac
import json
import zlib
from typing import Any

import numpy as np

from sklearn_kt.sequences import Unseen, Vocabulary
from sklearn_kt.serving._values import Decoder, Encoder

Student = tuple[np.ndarray, Unseen]
"""The recurrence's state, and the student's codes for new labels. Neither is changed in place."""

_VERSION = b"\x01"
_TAG_SIZE, _CHECKSUM_SIZE = 7, 12


class StateCodec:
    """Writes and reads the states of one model."""

    def __init__(self, fingerprint: bytes, start: np.ndarray, vocabulary: Vocabulary) -> None:
        self._header, self._key = _VERSION + fingerprint[:_TAG_SIZE], fingerprint[_TAG_SIZE:]
        self._start, self._vocabulary = start, vocabulary

    def to_bytes(self, student: Student) -> bytes:
        state, unseen = student
        encoder = Encoder()
        labels = {name: encoder.encode(list(codes)) for name, codes in unseen.items()}
        if encoder.others:
            raise TypeError(
                f"Cannot write the label {encoder.others[0]!r}. Use text, numbers or dates."
            )
        line = json.dumps(labels, separators=(",", ":")).encode()
        body = zlib.compress(line + b"\n" + self._toggled(state).tobytes(), wbits=-15)
        return self._header + self._checksum(body) + body

    def from_bytes(self, data: Any) -> Student:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"A state is the bytes from get_state, not {type(data).__name__}.")
        data, size = bytes(data), len(self._header)
        checksum, body = data[size : size + _CHECKSUM_SIZE], data[size + _CHECKSUM_SIZE :]
        if body and data.startswith(_VERSION) and not data.startswith(self._header):
            raise ValueError(
                "This state is from another model, or from another fit of this one. Rebuild it "
                "from the student's answers with update_many."
            )
        if not (
            data.startswith(self._header) and hmac.compare_digest(checksum, self._checksum(body))
        ):
            raise ValueError(
                "These bytes are damaged, or are not a state from this release's get_state. "
                "Rebuild the state from the student's answers with update_many."
            )
        line, _, changes = zlib.decompress(body, wbits=-15).partition(b"\n")
        unseen = {}
        for name, labels in json.loads(line).items():
            first = len(self._vocabulary.labels[name])
            unseen[name] = {x: first + n for n, x in enumerate(Decoder({}, []).decode(labels))}
        return self._toggled(np.frombuffer(changes, self._start.dtype)), unseen

    def _checksum(self, body: bytes) -> bytes:
        return hashlib.blake2b(body, key=self._key, digest_size=_CHECKSUM_SIZE).digest()

    def _toggled(self, state: np.ndarray) -> np.ndarray:
        """XOR with the start state, so that what no answer has touched deflates to nothing."""
        state = np.array(state, self._start.dtype)
        shared = state[: len(self._start)].view(np.uint8)
        shared ^= self._start[: len(state)].view(np.uint8)
        return state

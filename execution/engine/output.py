"""What a step prints: masked as it arrives, and cut in the middle where it is too long."""

import codecs

from execution.access import masking

KEPT_AT_EACH_END = 250_000
TAIL_LINES, TAIL_CHARACTERS = 5, 1000


class Stream:
    """Decodes and masks one pipe. The start of a secret is held back until it is known how it goes on."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._secrets = masking.confidential_texts()
        self._held = ""

    def feed(self, chunk: bytes, *, last: bool = False) -> str:
        text = self._held + self._decoder.decode(chunk, last)
        cut = len(text) if last else self._start_of_partial_secret(text)
        if any(secret in text for secret in self._secrets):
            pattern = masking.any_secret()
            cut = next((match.start() for match in pattern.finditer(text) if match.start() < cut < match.end()), cut)
            shown = pattern.sub(masking.MASK, text[:cut])
        else:
            shown = text[:cut]
        self._held = text[cut:]
        return shown.replace("\0", "\ufffd")

    def _start_of_partial_secret(self, text: str) -> int:
        cut = len(text)
        for secret in self._secrets:
            at = text.find(secret[0], max(len(text) - len(secret) + 1, 0))
            while 0 <= at < cut and not secret.startswith(text[at:]):
                at = text.find(secret[0], at + 1)
            cut = at if 0 <= at < cut else cut
        return cut


class Output:
    def __init__(self) -> None:
        self._streams = {False: Stream(), True: Stream()}
        self._head = self._tail = self._errors = ""
        self.length = 0

    def feed(self, chunk: bytes, *, is_error: bool, last: bool = False) -> None:
        text = self._streams[is_error].feed(chunk, last=last)
        if is_error:
            self._errors = (self._errors + text)[-TAIL_CHARACTERS:]
        self.add(text)

    def add(self, text: str) -> None:
        room = KEPT_AT_EACH_END - len(self._head)
        self._head += text[:room]
        self._tail += text[room:]
        if len(self._tail) > 4 * KEPT_AT_EACH_END:
            self._tail = self._tail[-KEPT_AT_EACH_END:]
        self.length += len(text)

    def close(self) -> None:
        for is_error in self._streams:
            self.feed(b"", is_error=is_error, last=True)

    @property
    def text(self) -> str:
        tail = self._tail[-KEPT_AT_EACH_END:]
        left_out = self.length - len(self._head) - len(tail)
        return self._head + (f"\n[… {left_out:,} characters were left out here …]\n" if left_out else "") + tail

    @property
    def last_errors(self) -> str:
        return "\n".join(self._errors.strip().splitlines()[-TAIL_LINES:])

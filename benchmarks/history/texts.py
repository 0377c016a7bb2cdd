"""Made-up turns with the word frequencies of real ones: a short question and a 300-word answer."""

import random
from itertools import accumulate

_SYLLABLES = [first + second for first in "bdfghklmnprstv" for second in "aeiou"]


def _vocabulary(size, make):
    chance = random.Random(size)
    # Zipf's law. With these weights an answer has about 170 distinct words.
    return [make(chance, rank) for rank in range(size)], list(
        accumulate((n + 3) ** -1.2 for n in range(size))
    )


_ENGLISH = _vocabulary(
    20_000,
    lambda chance, rank: "".join(chance.choices(_SYLLABLES, k=2 if rank < 30 else chance.randint(2, 4))),
)
_CHINESE = _vocabulary(
    10_000,
    lambda chance, rank: "".join(chr(chance.randrange(0x5600, 0x6100)) for _ in range(1 + (rank % 3 > 0))),
)
COMMONEST_WORDS = " ".join(_ENGLISH[0][:4])


def turn(seed, chinese=False):
    """Return a question and its answer. In Chinese the answer has 300 characters."""
    chance, (words, weights) = random.Random(seed), _CHINESE if chinese else _ENGLISH
    space, stop, sentences = ("", "。", 15) if chinese else (" ", ". ", 25)
    question, *answer = (
        space.join(chance.choices(words, cum_weights=weights, k=12)) for _ in range(1 + sentences)
    )
    return [question, stop.join(answer)]

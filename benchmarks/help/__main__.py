"""python -m benchmarks.help [xquad] [bank] [speed] [--data FOLDER] [--articles N]

With DESKHAND_EMBEDDING_MODEL set, the searches are by words and meaning.
"""

import argparse
import resource
import statistics
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.help import sets
from deskhand.knowledge import KnowledgeBase

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "help"


@contextmanager
def empty_base():
    with tempfile.TemporaryDirectory() as folder, closing(KnowledgeBase(folder)) as base:
        yield base


def show(name, base, questions):
    base.load()
    shares = ", ".join(f"{place} {share:.1%}" for place, share in sets.rates(base, questions).items())
    print(f"{name}, {len(questions):,} questions: {shares}")


def xquad(options):
    for language in ("en", "zh"):
        with empty_base() as base:
            show(f"XQuAD {language}", base, sets.xquad(options.data, language, base.folder))


def bank(options):
    with empty_base() as base, tempfile.TemporaryDirectory() as other:
        questions = sets.bank(options.data, base.folder)
        show("Bank", base, questions)

        internal = [
            each for each in sets.lines_of(options.data / "banking.jsonl") if sets.is_internal(each["title"])
        ]
        queries = [text for each in internal for text in (each["title"], each["content"][:300])]
        for role in ("customer", "staff"):
            hits = sum(
                any(sets.is_internal(each.title) for each in base.search(text, [role])) for text in queries
            )
            print(
                f"  {len(queries)} searches for its {len(internal)} internal articles, as {role}: {hits} found one"
            )

        off_topic = sets.xquad(options.data, "en", Path(other))[::5]
        print(
            f"  {len(off_topic)} XQuAD questions: {sets.rates(base, off_topic)['nothing']:.1%} find nothing"
        )


def speed(options):
    with empty_base() as base:
        questions = [text for text, _ in sets.bank(options.data, base.folder, options.articles)]
        began, cpu = time.perf_counter(), time.process_time()
        base.load()
        print(
            f"{options.articles:,} articles: read in {time.perf_counter() - began:.1f} s "
            f"({time.process_time() - cpu:.1f} s of CPU)"
        )
        times = {time.perf_counter: [], time.thread_time: []}
        for text in questions * 5:
            before = {clock: clock() for clock in times}
            base.search(text, ["customer"])
            for clock, taken in times.items():
                taken.append(1000 * (clock() - before[clock]))
        for name, taken in zip(("a search", "its CPU"), times.values(), strict=True):
            percentiles = statistics.quantiles(taken, n=100)
            print(f"  {name}: median {percentiles[49]:.1f} ms, p99 {percentiles[98]:.1f} ms")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        print(f"  the process's peak memory: {peak} MB")


PARTS = {each.__name__: each for each in (xquad, bank, speed)}
parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("parts", nargs="*", default=list(PARTS))
parser.add_argument("--data", type=Path, default=DATA)
parser.add_argument("--articles", type=int, default=10_000)
arguments = parser.parse_args()
for part in arguments.parts:
    PARTS[part](arguments)

"""What masking finds in Presidio's sentences, what it leaves in tau-bench's shop, and how long it takes.

python -m benchmarks.masking [MEGABYTES ...]

The hostile inputs are timed at each size given: 1 and 10 unless told, which takes several minutes.
"""

import json
import sys
import time
import timeit
from pathlib import Path

from deskhand.privacy import MaskedStream, mask, mask_json
from tests.privacy.samples import HOSTILE, lines, masked_in_conversations, masked_in_shop, score

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CONVERSATIONS = DATA / "tau" / "trajectories_gemini-3-flash_retail.jsonl"


def ms_per_kb(function, value, text, repeat=3):
    seconds = min(timeit.repeat(lambda: function(value), timer=time.process_time, number=1, repeat=repeat))
    return f"{seconds * 1e6 / len(text.encode()):.3f}"


def stream(text):
    masked = MaskedStream()
    for start in range(0, len(text), 4):
        masked.feed(text[start : start + 4])
    masked.flush()


def counts():
    sentences = lines(DATA / "pii" / "synth_dataset_v2.jsonl")
    for name, half in (("development half", sentences[::2]), ("held-out half", sentences[1::2])):
        masked, marked, extra = score(half)
        print(
            f"{name}:",
            *(f"{kind} {masked[kind]}/{marked[kind]}," for kind in sorted(marked)),
            f"other {extra}",
        )
    for name in ("orders.json", "products.json"):
        print(f"{name}: {len(masked_in_shop(DATA / 'tau' / name))} masked")
    texts, kinds = masked_in_conversations(CONVERSATIONS)
    print(f"{texts} texts of conversations: masked kinds {sorted(kinds)}")


def times(megabytes):
    timer = timeit.Timer(lambda: mask("Where is my order, please?"), timer=time.process_time)
    short = min(timer.repeat(number=100_000, repeat=3))
    print(f"\nshort text: {short * 10:.2f} µs\nms of CPU a KB:")
    for name in ("orders.json", "products.json", "users.json"):
        text = (DATA / "tau" / name).read_text(encoding="utf-8")
        print(
            f"  {name}: JSON {ms_per_kb(mask_json, json.loads(text), text)},",
            f"string of JSON {ms_per_kb(mask_json, text, text)}, text {ms_per_kb(mask, text, text)}",
        )
    messages = [message for conversation in lines(CONVERSATIONS) for message in conversation["messages"]]
    prose = "\n".join(m["content"] for m in messages if m["role"] == "assistant" and m["content"])
    print(f"  answers: whole {ms_per_kb(mask, prose, prose)}, in fours {ms_per_kb(stream, prose, prose)}")
    print(f"hostile input, ms of CPU a KB at {megabytes} MB:")
    for unit in HOSTILE:
        texts = (unit * int(size * 1e6 / len(unit.encode())) for size in megabytes)
        print(f"  {unit!r:16}", *(ms_per_kb(mask, text, text, repeat=1) for text in texts), flush=True)


if __name__ == "__main__":
    counts()
    times([float(size) for size in sys.argv[1:]] or [1, 10])

"""Counts on public data, and hostile inputs. The tests and the benchmark share them."""

import json
from collections import Counter

from deskhand.privacy import mask, mask_json, redact

KINDS = {
    "EMAIL_ADDRESS": "EMAIL",
    "CREDIT_CARD": "CARD",
    "IBAN_CODE": "IBAN",
    "US_SSN": "SSN",
    "PHONE_NUMBER": "PHONE",
}
HOSTILE = [
    "1", "a@", "1 ", "1-", "1.", "a.", "@a.", "a@b.co ", "+1", "(1", "[", "１", "GB82 ", "4111 ", "01 ",
    "1234567,", "13812345678 ", "+12345678 ", "phone 1 ", "call me ", '{"a":', "\\",
    "%", "%40", "%252540", "%20", "&amp;", "\\u0031", "1\t", "4111\t", "1+", "1\u200b", "张", "张@", "@张.",
]  # fmt: skip


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def findings(masker, value):
    """Each (kind, text) that `mask` or `mask_json` replaces in the value."""
    found = []
    masker(value, lambda kind, text: found.append((kind, text)) or redact(kind, text))
    return found


def score(sentences):
    """By kind, the marked values that were masked whole, and all of them; and how much else was masked."""
    masked, marked, extra = Counter(), Counter(), 0
    for sentence in sentences:
        found = [text for _, text in findings(mask, sentence["text"])]
        spans = [span for span in sentence["spans"] if span["type"] in KINDS]
        for span in spans:
            marked[KINDS[span["type"]]] += 1
            masked[KINDS[span["type"]]] += any(span["value"] in text for text in found)
        extra += sum(not any(text in s["value"] or s["value"] in text for s in spans) for text in found)
    return masked, marked, extra


def masked_in_shop(path):
    """What is masked in a JSON file, read as JSON, as a string of JSON and as plain text."""
    text = path.read_text(encoding="utf-8")
    value = json.loads(text)
    texts = findings(mask, text) + findings(mask, json.dumps(value, indent=2))
    return findings(mask_json, value) + findings(mask_json, text) + texts


def masked_in_conversations(path):
    """The number of texts, tool arguments and tool results, and the kinds masked in them."""
    messages = [message for conversation in lines(path) for message in conversation["messages"]]
    texts = [message["content"] for message in messages if message.get("content")]
    texts += [
        call["function"]["arguments"] for message in messages for call in message.get("tool_calls") or ()
    ]
    return len(texts), Counter(kind for t in texts for kind, _ in findings(mask, t) + findings(mask_json, t))

"""The public sets as folders of articles, each with its questions and the file that answers each.

The bank's 60 questions are model-written and model-labelled: one for each of 60 articles drawn at random from those
that are not internal. Only that article counts as right, though others often hold the answer too.
"""

import json
import re
from itertools import cycle, islice
from pathlib import Path


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def xquad(data, language, folder):
    """Each paragraph is a file, with no title."""
    topics = json.loads((data / f"xquad.{language}.json").read_text(encoding="utf-8"))["data"]
    questions = []
    for number, paragraph in enumerate(each for topic in topics for each in topic["paragraphs"]):
        (folder / f"{number}.md").write_text(paragraph["context"], encoding="utf-8")
        questions += [(each["question"], f"{number}.md") for each in paragraph["qas"]]
    return questions


def is_internal(title):
    return bool(re.search(r"^Internal:|\(Internal\)", title))


def bank(data, folder, size=None):
    """With a `size`, the articles are repeated until there are that many."""
    articles = lines_of(data / "banking.jsonl")
    for number, article in enumerate(islice(cycle(articles), size or len(articles))):
        roles = "roles: [staff]\n" if is_internal(article["title"]) else ""
        copy = number // len(articles) or ""
        (folder / f"{article['id']}{copy}.md").write_text(
            f"---\ntitle: {json.dumps(article['title'])}\n{roles}---\n{article['content']}", encoding="utf-8"
        )
    labelled = lines_of(Path(__file__).with_name("bank_questions.jsonl"))
    return [(each["question"], f"{each['article']}.md") for each in labelled]


def rates(base, questions):
    """The shares of questions whose file is the first passage's, or one of the first three's, or that find nothing."""
    found = [([each.source for each in base.search(text, ["customer"])], right) for text, right in questions]
    return {
        "first": sum(right in sources[:1] for sources, right in found) / len(found),
        "first three": sum(right in sources[:3] for sources, right in found) / len(found),
        "nothing": sum(not sources for sources, _ in found) / len(found),
    }

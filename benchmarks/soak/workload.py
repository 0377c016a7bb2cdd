"""The jobs that a seed gives. Each call has a tag of its own, by which its effects are found."""

from dataclasses import dataclass
from functools import cached_property

from deskhand.testing.scripted import call, plan

READS = ("look", "crunch")
IDEMPOTENT = ("credit", "restock", "renewal")
COMPOSITES = ("checkout", "renewal")
PLAIN_GRAPHS = ("branches", "tasks")
_GRAPHS_OF_THREADS = ("desk", "branches", "desk", "desk", "tasks", "desk")
WEIGHTS = {
    "look": 2,
    "crunch": 1,
    "charge": 3,
    "credit": 3,
    "freight": 1,
    "restock": 1,
    "payout": 2,
    "checkout": 1,
    "renewal": 2,
}


@dataclass(frozen=True)
class Step:
    tool: str
    tag: str
    amount: int
    seconds: float
    verdict: str
    """What staff will say, if they are asked."""

    @property
    def arguments(self):
        if self.tool in READS:
            return {"tag": self.tag}
        return {"tag": self.tag, "amount": self.amount, "seconds": self.seconds}


@dataclass
class Order:
    """One job. `turns` are its calls: a list for each reply of the model, or each step of a plain graph."""

    user: str
    thread: str
    graph: str
    turns: list[list[Step]]
    asks: bool = False
    """Whether a plain graph interrupts before each turn."""
    job_id: str | None = None

    @property
    def steps(self):
        return [step for turn in self.turns for step in turn]

    @cached_property
    def text(self):
        return plan(*([call(step.tool, **step.arguments) for step in turn] for turn in self.turns))

    def submit(self, client):
        if self.graph == "desk":
            what = {"text": self.text, "agent": "soak"}
        else:
            turns = [[(step.tool, step.arguments) for step in turn] for turn in self.turns]
            what = {"graph": self.graph, "input": {"turns": turns, "asks": self.asks}}
        self.job_id = client.submit(**what, user=self.user, thread=self.thread).id


def orders(random, jobs, threads):
    made, thread, stay = [], 0, 0
    for number in range(jobs):
        thread = thread if random.random() < stay else random.randrange(threads)
        turns = [
            [_step(random, f"{number}-{turn}-{place}") for place in range(random.choice((1, 1, 1, 2)))]
            for turn in range(random.choice((1, 1, 2)))
        ]
        graph = _GRAPHS_OF_THREADS[thread % len(_GRAPHS_OF_THREADS)]
        # New input would cancel a job that waits for an answer, so one that asks has a thread to itself.
        asks = graph != "desk" and random.random() < 0.25
        made.append(
            Order(f"user{thread // 2}", f"job{number}" if asks else f"thread{thread}", graph, turns, asks)
        )
        # Often the same thread again, so that inboxes have a queue in them when a fault comes. Seldom behind
        # an approval, where a message is only passed to the approver.
        stay = 0.05 if any(step.tool == "payout" for step in made[-1].steps) else 0.25
    return made


def _step(random, tag):
    (tool,) = random.choices(list(WEIGHTS), list(WEIGHTS.values()))
    verdict = random.choice(("granted", "granted", "edited", "rejected"))
    return Step(tool, tag, random.randint(2, 500), round(random.uniform(0.1, 0.5), 2), verdict)

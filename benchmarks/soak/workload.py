"""The jobs that a seed gives. Each call has a tag of its own, by which its effects are found."""

from dataclasses import dataclass
from functools import cached_property

from benchmarks.soak import interruptions
from deskhand.testing.scripted import call, plan

READS = ("look", "crunch", "bulk")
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
    "wire": 1,
}
_WEIGHTS_IF_LIVELY = WEIGHTS | {"payout": 10, "wire": 3, "mail": 4}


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
        if self.tool in (*READS, "poison"):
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
    is_lively: bool = False
    """Whether people interrupt its thread, so that it may end early."""
    is_poison: bool = False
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


def orders(random, jobs, threads, lively):
    """`lively` is the share of the jobs that go to a few threads of the desk on which people interrupt."""
    made, thread, stay = [], 0, 0
    for number in range(jobs):
        is_lively = random.random() < lively
        weights = _WEIGHTS_IF_LIVELY if is_lively else WEIGHTS
        turns = [
            [
                _step(random, f"{number}-{turn}-{place}", weights)
                for place in range(random.choice((1, 1, 1, 2)))
            ]
            for turn in range(random.choice((1, 1, 2)))
        ]
        if is_lively:  # Each has a few jobs in a row.
            made.append(
                Order(f"lively{number // 30}-{random.randrange(3)}", "t", "desk", turns, is_lively=True)
            )
            continue
        thread = thread if random.random() < stay else random.randrange(threads)
        graph = _GRAPHS_OF_THREADS[thread % len(_GRAPHS_OF_THREADS)]
        # New input would cancel a job that waits for an answer, so one that asks has a thread to itself.
        asks = graph != "desk" and random.random() < 0.25
        made.append(
            Order(f"user{thread // 2}", f"job{number}" if asks else f"thread{thread}", graph, turns, asks)
        )
        stay = 0.25  # Often the same thread again, so that inboxes have a queue in them when a fault comes.
    return made


def add_hazards(random, orders, tool, count):
    """Put jobs that call this tool among the others, each on a thread of its own."""
    for number in range(count):
        step = _step(random, f"{tool}{number}", {tool: 1})
        order = Order(step.tag, "t", "desk", [[step]], is_poison=tool == "poison")
        orders.insert(random.randrange(len(orders)), order)


def with_interruptions(random, orders):
    """Return all that is to be sent, in order. An interruption comes a little after the job that prompts it."""
    placed = list(enumerate(orders))
    for number, order in enumerate(orders):
        if order.is_lively:
            placed += [(number + random.uniform(0, 8), each) for each in interruptions.after(random, order)]
    return [each for _, each in sorted(placed, key=lambda pair: pair[0])]


def _step(random, tag, weights):
    (tool,) = random.choices(list(weights), list(weights.values()))
    verdict = random.choice(("granted", "granted", "edited", "rejected"))
    return Step(tool, tag, random.randint(2, 500), round(random.uniform(0.1, 0.5), 2), verdict)

"""One user's conversation with the agent `clerk`."""

import shutil

from deskhand.testing.scripted import call, plan
from tests.support.needs import ROOT, wait_for
from tests.support.stack import Stack

PUBLIC_URL = "https://desk.example"


def waiting_desk(binary, folder):
    desk = Stack(binary, folder, DESKHAND_PUBLIC_URL=PUBLIC_URL)
    shutil.copytree(ROOT / "tests/support/waits", desk.project, dirs_exist_ok=True)
    return desk


def withdraw(request_id=None):
    return plan(call("withdraw_request", **({"request_id": request_id} if request_id else {})))


class Chat:
    def __init__(self, desk, user, agent="clerk"):
        self.desk, self.client, self.user, self._agent = desk, desk.client, user, agent
        self.place = {"thread": "t", "user": user}

    def send(self, text):
        return self.desk.submit(text, agent=self._agent, **self.place)

    def say(self, text):
        return self.send(text).wait(timeout=30)

    def start(self, *turns):
        """Return a job with this plan, once it waits."""
        job = self.send(plan(*turns))
        wait_for(lambda: job.result().status in ("needs_approval", "waiting"))
        return job

    def ask(self, *turns):
        """Return such a job, and its one approval."""
        job = self.send(plan(*turns))
        (approval,) = job.wait(timeout=30).approvals
        return job, approval

    def texts(self):
        return [each.text for each in self.client.messages(**self.place)]

    def shown_to_model(self, text):
        """Send a message, and return all that the model was sent for it."""
        self.say(text)
        return "\n".join(each["content"] or "" for each in self.desk.model.requests_for(text)[-1]["messages"])

    def hand_off(self):
        return next((each for each in self.client.hand_offs() if each.user == self.user), None)

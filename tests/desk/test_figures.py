"""An analytics answer's figures come from the database."""

from deskhand.testing.scripted import call, plan

QUERY = call("query_metrics", metrics=["orders"])


def ask(desk, tag, *turns):
    """Digits are spelt apart in the script, or they would count as the user's own figures."""
    job = desk.submit(
        plan(*turns).replace("987654", "98\\u00376\\u00354"), agent="analytics", roles=["analyst"], user=tag
    )
    return job, job.wait(timeout=60)


def test_an_invented_figure_goes_back_once_and_is_never_shown(desk, tag):
    job, result = ask(desk, tag, "We had 987654 orders.", "I would have to look.")
    assert (result.answer, result.unsupported, result.usage.calls) == ("I would have to look.", [], 2)
    assert "987654" not in str([each.data for each in job.events()])


def test_one_that_stays_is_marked(desk, tag):
    _, result = ask(desk, tag, QUERY, "We had 987654 orders.", "We had 987654 orders.")
    assert (result.unsupported, result.usage.calls) == (["987654"], 3)
    assert "[Unsupported" in result.answer


def test_a_figure_from_a_result_passes(desk, tag):
    orders = ask(desk, tag, QUERY, "Here.")[1].calls[0].result["rows"][0]["orders"]
    spelt = "".join(f"\\u003{digit}" for digit in str(orders))
    text = plan(QUERY, "We had N orders.").replace("N orders", f"{spelt} orders")
    result = desk.run(text, agent="analytics", roles=["analyst"])
    assert (result.answer, result.usage.calls) == (f"We had {orders} orders.", 2)

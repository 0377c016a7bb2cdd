from uuid import uuid4

IN = {"log": ["in"]}
NEW_YEAR = "0 8 1 1 *"


async def without_a_thread(sdk):
    tag = {"tag": str(uuid4())}
    made = await sdk.crons.create(
        "steps", schedule=NEW_YEAR, input=IN, metadata=tag, timezone="Asia/Shanghai"
    )
    sdk.note("hour", made["next_run_date"][5:].split(":"))
    await sdk.crons.search(metadata=tag)
    await sdk.crons.update(made["cron_id"], schedule="0 9 1 1 *", input={"log": ["new"]}, enabled=False)
    await sdk.crons.search(metadata=tag, enabled=True)
    await sdk.crons.search(metadata=tag, select=["cron_id", "schedule"])
    await sdk.crons.count(metadata=tag)
    await sdk.crons.delete(made["cron_id"])
    await sdk.crons.count(metadata=tag)
    await sdk.crons.delete(made["cron_id"])


async def on_a_thread(sdk):
    thread = await sdk.thread()
    made = await sdk.crons.create_for_thread(thread, "steps", schedule=NEW_YEAR, input=IN)
    await sdk.crons.search(thread_id=thread)
    await sdk.crons.count(thread_id=thread, assistant_id=made["assistant_id"])
    await sdk.raw.threads.delete(thread)
    await sdk.crons.count(thread_id=thread)


async def refusals(sdk):
    await sdk.crons.create("steps", schedule="every day", input=IN)
    await sdk.crons.create("unknown", schedule=NEW_YEAR, input=IN)
    await sdk.crons.create_for_thread(str(uuid4()), "steps", schedule=NEW_YEAR, input=IN)
    await sdk.crons.update(str(uuid4()), enabled=False)

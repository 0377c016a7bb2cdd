"""Each public coroutine of these modules is a scenario. It gets a `Recording`, and runs on both servers."""

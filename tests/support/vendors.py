"""What single vendors refuse beyond their protocol, in their own words. Each rule returns its complaint."""

import re


def openai(request):
    if request["model"].startswith("gpt-6") and "messages" in request and request.get("tools"):
        return (
            "Function tools with reasoning_effort are not supported for gpt-6 in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
    if request["model"].startswith("gpt-6") and "temperature" in request:
        return "Unsupported parameter: 'temperature' is not supported with this model."
    if request["model"] == "gpt-4o" and request.get("include"):
        return "Encrypted content is not supported with this model."


def deepseek(request):
    if any(each["role"] == "assistant" and not each.get("reasoning_content") for each in request["messages"]):
        return "The `reasoning_content` in the thinking mode must be passed back to the API."


def mistral(request):
    if unknown := request.keys() & {"stream_options", "enable_thinking"}:
        return f"Extra inputs are not permitted: body.{min(unknown)}"
    role = None
    for message in request["messages"]:
        if unknown := message.keys() - {"role", "content", "tool_calls", "tool_call_id"}:
            return f"Extra inputs are not permitted: {min(unknown)}"
        for call in message.get("tool_calls", ()):
            if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                return f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."
        if (role, message["role"]) == ("tool", "user"):
            return "Unexpected role 'user' after role 'tool'"
        role = message["role"]


def gemini(request):
    for message in request["messages"]:
        for call in message.get("tool_calls", ())[:1]:
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            if not signature:
                return "Function call is missing a thought_signature in functionCall parts."
            if signature not in ("c2ln", "skip_thought_signature_validator"):
                return "Corrupted thought signature."


def enforce(server, rule):
    """Have the scripted server refuse what the rule does, and otherwise answer as before."""
    answer = server.next_turn

    def next_turn(request):
        complaint = rule(request)
        return {"status": 400, "error": {"message": complaint}} if complaint else answer(request)

    server.next_turn = next_turn

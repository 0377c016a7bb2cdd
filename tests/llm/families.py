"""How each model family writes thinking and calls, after the parsers of vLLM and SGLang."""

ARGS = '{"order": "A1"}'
JSON = f'{{"name": "refund", "arguments": {ARGS}}}'
INVOKE = '<invoke name="refund"><parameter name="order">A1</parameter></invoke>'
FUNCTION = "<function=refund>\n<parameter=order>\nA1\n</parameter>\n</function>"
PAIR = "<arg_key>order</arg_key><arg_value>A1</arg_value>"

# What stands before the thinking, between it and the answer, and after the answer.
THINKING = [
    *(
        (f"<{tag}>", f"</{tag}>", "")
        for tag in ("think", "thinking", "thought", "scratch_pad", "reasoning", "think:6124c78e")
    ),
    *((f"<{maker}:think>", f"</{maker}:think>", "") for maker in ("seed", "mm", "ernie")),
    *((f"<ifm|think{speed}>", f"</ifm|think{speed}>", "") for speed in ("", "_fast", "_faster")),
    ("◁think▷", "◁/think▷", ""),
    ("[THINK]", "[/THINK]", ""),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>", ""),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>", "<|close|>response<|sep|>"),
    ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>", ""),
    ("<|channel>thought\n", "<channel|>", ""),
    ("<ctrl1>", "<ctrl2>", ""),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>", "<|return|>"),
    ("analysis", "assistantfinal", ""),
    (" to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>", "<|eot|>"),
]
# No template opens these.
OPENED_BY_THE_MODEL = [
    ("Here is my thought process:", " Here is my response: ", ""),
    (
        "<|message_model|><|content_thinking|>",
        "<|end_message|><|message_model|><|content_text|>",
        "<|end_message|>",
    ),
]

# The parser that the error should name, and a call.
CALLS = [
    (
        "deepseek_v4",
        '<｜DSML｜tool_calls><｜DSML｜invoke name="refund"></｜DSML｜invoke></｜DSML｜tool_calls>',
    ),
    ("deepseek_v32", '<｜DSML｜function_calls>\n<｜DSML｜invoke name="refund">'),
    ("deepseek_v4", '<｜DSML｜ calls>\n<｜DSML｜ invoke name="refund">'),
    ("deepseek_v31", f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>refund<｜tool▁sep｜>{ARGS}"),
    (
        "step3",
        '<｜tool_calls_begin｜><｜tool_call_begin｜>function<｜tool_sep｜><steptml:invoke name="refund">',
    ),
    ("gigachat35", '<｜GCML｜tool_calls><｜GCML｜invoke name="refund">'),
    ("gigachat3", f"<|function_call|>{JSON}"),
    ("qwen3_coder", FUNCTION),
    ("qwen3_coder", f"<tool_call>\n{FUNCTION}\n</tool_call>"),
    ("qwen3_coder", f"```xml\n{FUNCTION}\n```"),
    ("glm47", f"<tool_call>refund\n{PAIR}</tool_call>"),
    ("", "<tool_call>refund</tool_call>"),
    ("xing4_0", "<tool_call>refund<param_key>order</param_key><param_value>A1</param_value></tool_call>"),
    ("gpt-oss", f"<|channel|>commentary to=functions.refund <|constrain|>json<|message|>{ARGS}<|call|>"),
    ("gpt-oss", f"<|start|>assistant to=functions.refund<|channel|>commentary json<|message|>{ARGS}"),
    ("gpt-oss", f"to=functions.refund json {ARGS}"),
    ("beam", 'to=refund<|channel|>analysis <|constrain|>xml<|message|><rfl:parameter name="order">'),
    ("muse", 'to=refund<|message|><atem:function_calls><atem:invoke name="refund">'),
    ("muse", '<atem:function_calls>\n<atem:invoke name="refund">'),
    (
        "kimi_k2",
        f"<|tool_calls_section_begin|><|tool_call_begin|>functions.refund:0<|tool_call_argument_begin|>{ARGS}",
    ),
    ("kimi_k3", '<|open|>tools<|sep|><|open|>call tool="refund" index="1"<|sep|>'),
    ("mistral", f"[TOOL_CALLS] [{JSON}]"),
    ("mistral", f"[TOOL_CALLS]refund[ARGS]{ARGS}"),
    ("mistral", f"refund{ARGS}"),
    ("llama3", f"<|python_tag|>{JSON}"),
    ("llama3", JSON.replace("arguments", "parameters")),
    ("llama3", f'[{{"type": "function", "function": {JSON}}}]'),
    ("llama3", f'{{"parameters": {ARGS}, "name": "refund"}}'),
    ("pythonic", '[refund(order="A1")]'),
    ("llama4_pythonic", '<|python_start|>[refund(order="A1")]<|python_end|>'),
    ("gemma4", '<|tool_call>call:refund{order:<|"|>A1<|"|>}<tool_call|>'),
    ("functiongemma", "<start_function_call>call:refund{order:<escape>A1<escape>}<end_function_call>"),
    ("granite", f"<|tool_call|>[{JSON}]"),
    ("granite-20b-fc", f"<function_call> {JSON}"),
    ("olmo3", '<function_calls>refund(order="A1")</function_calls>'),
    ("lfm2", '<|tool_call_start|>[refund(order="A1")]<|tool_call_end|>'),
    ("apertus", f'<|tools_prefix|>[{{"refund": {ARGS}}}]<|tools_suffix|>'),
    ("cohere_command4", f'<|START_ACTION|>[{{"tool_name": "refund", "parameters": {ARGS}}}]<|END_ACTION|>'),
    ("internlm", f"<|action_start|><|plugin|>\n{JSON}<|action_end|>"),
    ("plamo3", "<|plamo:begin_tool_requests:plamo|><|plamo:begin_tool_request:plamo|>"),
    ("inkling", f"<|message_model|><|content_invoke_tool_json|>{JSON}<|end_message|>"),
    ("hunyuan_a13b", f"<tool_calls>[{JSON}]</tool_calls>"),
    ("hy_v4", "<tool_calls:6124c78e><tool_call:6124c78e>refund"),
    ("minimax_m2", f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>"),
    ("minimax_m3", ']<]minimax[>[<tool_call>\n]<]minimax[>[<invoke name="refund">'),
    ("seed_oss", f"<seed:tool_call>\n{FUNCTION}\n</seed:tool_call>"),
    ("ernie55", f"<ernie:tool_call>{INVOKE}</ernie:tool_call>"),
    ("k2_horizon", "<ifm|tool_calls><ifm|tool_call>refund"),
    ("longcat", f"<longcat_tool_call>{JSON}</longcat_tool_call>"),
    ("iquest_q1", f"<iquest_tool_call>refund{PAIR}</iquest_tool_call>"),
    ("zyphra_xml", f"<zyphra_tool_call>\n{FUNCTION}\n</zyphra_tool_call>"),
    ("dots", f"<dots_function_call>{INVOKE}</dots_function_call>"),
    ("ergo", f"<ctrl3>{JSON}<ctrl4>"),
    ("phi4_mini_json", f"functools[{JSON}]"),
    ("minicpm5", '<function name="refund"><param name="order">A1</param></function>'),
    ("", INVOKE),
    ("llama3", f"\n```json\n{JSON}\n```"),
    ("llama3", f'{{"tool":"refund","args":{ARGS}}}'),
    ("", f"<TOOLCALL>[{JSON}]</TOOLCALL>"),
    ("", f"<tools>{JSON}</tools>"),
    ("", f"<function>refund</function>{ARGS}"),
    ("", f"<tool_call> refund {ARGS}"),
    ("mistral", f"[TOOL_CALLS] refund {ARGS}"),
    ("mistral", f"refund[ARGS]{ARGS}"),
    ("llama3", '<|python_tag|> refund.call(order="A1")'),
    ("gpt-oss", f"to=functions.refund arguments {ARGS}"),
    ("qwen3_coder", f"<function=refund {ARGS}</function>"),
    ("qwen3_coder", "<parameter=order>\nA1\n</parameter>\n</function>"),
]

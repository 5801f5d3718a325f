"""Templates as transformers renders them, and the conversations that they are tried on."""

import json
from typing import Any

from transformers.utils.chat_template_utils import render_jinja_template

Json = dict[str, Any]


def render(template: str, variables: Json) -> Json:
    """Either {"text": ...} or {"error": ...}."""
    others = {name: value for name, value in variables.items() if name != "messages"}
    try:
        result = render_jinja_template([variables["messages"]], chat_template=template, **others)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}
    return {"text": result[0][0]}  # the texts, and of them the first


def says(role: str, content: object, **more: object) -> Json:
    return {"role": role, "content": content, **more}


def function(name: str, **fields: object) -> Json:
    return {"type": "function", "function": {"name": name, **fields}}


def thinks(content: str, thought: str, **more: object) -> Json:
    """With both of the names under which transformers hands reasoning to a template."""
    return {"thinking": thought, **says("assistant", content, reasoning_content=thought, **more)}


# For small templates. `x` and `y` stay undefined.
VARIABLES: Json = {
    "messages": [
        says("system", " Be brief. "),
        says("user", "Hello"),
        says("assistant", None, tool_calls=[{"name": "f"}]),
    ],
    "tools": [{"name": "f", "limits": [-3, 0.25, True]}],
    "documents": None,
    "add_generation_prompt": True,
    "bos_token": "<s>",
    "n": 5,
    "nothing": None,
    "text": "Größe ΟΔΟΣ 🌊",
    "list": [3, 1, 2],
    "table": {"b": [1, 2.5], "a": {"c": None}},
    "schema": {"items": 1, "pop": 2},
}

PLACE = {
    "city": {"type": "string", "description": 'A town, such as "Tromsø" <or> Nice & Côte d\'Azur'},
    "unit": {"type": "string", "description": "Of heat", "enum": ["°C", "°F"], "default": "°C"},
    "days": {"type": "array", "description": "From today", "items": {"type": "integer"}},
    "radius": {"type": "number", "description": "In km", "minimum": 0.5, "nullable": True},
}
TOOLS = [
    function(
        "weather",
        description="The weather's forecast.\nTwo lines.",
        parameters={"type": "object", "properties": PLACE, "required": ["city"]},
    ),
    function("clock", description="The time", parameters={"type": "object", "properties": {}}),
]
ARGUMENTS = {"city": "Tromsø", "days": [0, 1], "radius": 2.5, "exact": True, "more": {"a": None}}
WEATHER = {"id": "a1b2c3d4e", **function("weather", arguments=ARGUMENTS)}
CLOCK = {"id": "f5g6h7i8j", **function("clock", arguments={})}
AS_TEXT = {"id": "a1b2c3d4e", **function("weather", arguments='{"city": "Oslo"}')}
FORECAST = says("tool", '{"heat": -3}', name="weather", tool_call_id="a1b2c3d4e")
TIME = says("tool", "12:00", name="clock", tool_call_id="f5g6h7i8j")

SYSTEM, QUESTION = says("system", "You are brief."), says("user", "What is the weather?")
TURNS = [says(role, f" Turn {i}.\n") for i in range(20) for role in ("user", "assistant")]
UNICODE = "\u3000Größe İstanbul ΟΔΟΣ 灯台 👩\u200d👧 e\u0301 \"a\" 'b' \\ <c> &\r\n\t\xa0"
LANGUAGES = {"source_lang_code": "no", "target_lang_code": "en"}
CODE = "{{ 7 * 7 }} {% endfor %} {# %s {0} {{ raise_exception('no') }}"

CONVERSATIONS: dict[str, Json] = {
    "one question": {"messages": [QUESTION]},
    "a system message": {"messages": [SYSTEM, QUESTION]},
    "many turns": {"messages": [SYSTEM, *TURNS, QUESTION]},
    "an answer at the end": {"messages": TURNS[:4]},
    "Unicode": {"messages": [says(role, UNICODE) for role in ("user", "assistant", "user")]},
    "Jinja in a message": {"messages": [says("system", CODE), says("user", CODE)]},
    "empty messages": {"messages": [says(role, "") for role in ("system", "user", "assistant")]},
    "parts": {"messages": [says("user", [{"type": "text", "text": "Look."}, {"type": "image"}])]},
    "tools": {"messages": [SYSTEM, QUESTION], "tools": TOOLS},
    "a tool call": {
        "messages": [QUESTION, says("assistant", "", tool_calls=[WEATHER]), FORECAST],
        "tools": TOOLS,
    },
    "arguments as text": {
        "messages": [QUESTION, {"role": "assistant", "tool_calls": [AS_TEXT]}, FORECAST],
        "tools": TOOLS,
    },
    "two tool calls": {
        "messages": [
            *(SYSTEM, QUESTION, thinks("", "Ask both.", tool_calls=[WEATHER, CLOCK])),
            *(FORECAST, TIME, says("assistant", "Cold."), QUESTION),
        ],
        "tools": TOOLS,
    },
    "reasoning": {
        "messages": [QUESTION, thinks("Cold.", "Winter."), QUESTION, thinks("Still.", "\nSame.\n")],
        "enable_thinking": True,
    },
    "reasoning in the text": {
        "messages": [QUESTION, says("assistant", "<think>\nWinter.\n</think>\n\nCold."), QUESTION],
        "enable_thinking": False,
    },
    "tools as text": {"messages": [QUESTION], "functions": json.dumps(TOOLS), "datetime": "noon"},
    "a translation": {"messages": [says("user", [{"type": "text", "text": "Snø", **LANGUAGES}])]},
    "documents": {"messages": [QUESTION], "documents": [{"title": "Snow", "text": "It falls."}]},
}

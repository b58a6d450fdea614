"""Small models for the server's tests, and the joining of a chat's stream."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support.checkpoints import config_of, write_folder
from support.scripted import scripted_folder
from support.server import Server, serving
from support.texts import write_tokenizer

#: It has reasoning, and Hermes's format of tool calls.
TEMPLATE = (
    "{% if tools %}<|im_start|>system\n{{ tools | tojson }}\n"
    'Write <tool_call>\n{"name": NAME, "arguments": OBJECT}\n</tool_call><|im_end|>\n{% endif %}'
    "{% for m in messages %}<|im_start|>{{ m.role }}{{ ' ' + m.tool_call_id if m.tool_call_id }}\n"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}"
    "{{ '' + m.content }}{% for c in m.tool_calls %}<tool_call>\n"
    '{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}\n'
    "</tool_call>{% endfor %}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n{{ '<think></think>' if enable_thinking is false }}"
)
HI = [{"role": "user", "content": "Hi"}]
#: With these, a reply goes on until its limit.
ENDLESS = {"messages": HI, "ignore_eos": True}


def random_folder(folder: Path, context: int = 1 << 17, thinks: bool = True) -> Path:
    setting = "" if thinks else "{% set enable_thinking = false %}"
    write_tokenizer(folder, template=setting + TEMPLATE)
    return write_folder(config_of("llama", max_position_embeddings=context), name=str(folder))


@contextlib.contextmanager
def serving_script(*script: str | int) -> Iterator[Server]:
    """Each str is one token of the reply."""
    words = [each for each in script if isinstance(each, str)]
    folder = scripted_folder(*script, words=words, template=TEMPLATE)
    with serving(folder, "--temperature", "0", "--context", "1024") as server:
        yield server


def summary(choice: Any) -> dict[str, Any]:
    message = choice.message
    return {
        "content": message.content or "",
        "reasoning": getattr(message, "reasoning_content", ""),
        "calls": [(c.function.name, c.function.arguments) for c in message.tool_calls or []],
        "logprobs": [e.to_dict() for e in choice.logprobs.content] if choice.logprobs else [],
        "finish": choice.finish_reason,
    }


def chat(client: Any, messages: Any = HI, **options: Any) -> list[dict[str, Any]]:
    """The summary of each choice. The stream of the same request must join to the same."""
    options |= {"model": "any", "messages": messages}
    plain = client.chat.completions.create(**options)
    with client.chat.completions.create(
        **options, stream=True, stream_options={"include_usage": True}
    ) as stream:
        *chunks, last = stream
    assert len({(chunk.id, chunk.created) for chunk in [*chunks, last]}) == 1
    assert (last.choices, last.usage.total_tokens) == ([], plain.usage.total_tokens)
    assert all(chunk.to_dict()["usage"] is None for chunk in chunks)

    for index, whole in enumerate(plain.choices):
        own = [choice for chunk in chunks for choice in chunk.choices if choice.index == index]
        deltas = [choice.delta for choice in own]
        assert [delta.role for delta in deltas] == ["assistant"] + [None] * (len(own) - 1)
        assert not any(choice.finish_reason for choice in own[:-1])
        calls: list[tuple[str, str]] = []
        for call in (call for delta in deltas for call in delta.tool_calls or []):
            is_new = call.index == len(calls)
            assert bool(call.id) == bool(call.function.name) == is_new
            name, arguments = (call.function.name, "") if is_new else calls.pop()
            calls.append((name, arguments + call.function.arguments))
        assert summary(whole) == {
            "content": "".join(delta.content or "" for delta in deltas),
            "reasoning": "".join(getattr(delta, "reasoning_content", "") for delta in deltas),
            "calls": calls,
            "logprobs": [e.to_dict() for c in own if c.logprobs for e in c.logprobs.content],
            "finish": own[-1].finish_reason,
        }
    return [summary(choice) for choice in plain.choices]

"""Uses `lanewise serve` through OpenAI's client. The last part needs a model that has tools.

Usage: openai_client.py [BASE_URL]
"""

import sys
from typing import Any, Literal

import pydantic
from openai import OpenAI

base_url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000/v1"

client = OpenAI(base_url=base_url, api_key="none")
messages: list[Any] = [{"role": "user", "content": "Why is the sky blue?"}]
for chunk in client.chat.completions.create(model="any", messages=messages, stream=True):
    print(chunk.choices[0].delta.content or "", end="")
print()


class Verdict(pydantic.BaseModel):
    mood: Literal["happy", "sad"]
    is_question: bool


messages = [{"role": "user", "content": "Give the mood of 'What a day!' in JSON."}]
verdict = client.chat.completions.parse(model="any", messages=messages, response_format=Verdict)
print(verdict.choices[0].message.parsed)

city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
tools: list[Any] = [{"type": "function", "function": {"name": "weather", "parameters": city}}]
messages = [{"role": "user", "content": "Is it raining in Bergen?"}]
reply = client.chat.completions.create(model="any", messages=messages, tools=tools)
messages.append(reply.choices[0].message)
for call in reply.choices[0].message.tool_calls or []:
    messages.append({"role": "tool", "tool_call_id": call.id, "content": "Rain, 9 C"})
reply = client.chat.completions.create(model="any", messages=messages, tools=tools)
print(reply.choices[0].message.content)

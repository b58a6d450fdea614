"""Generates many replies at once. Usage: engine.py MODEL"""

import asyncio
import sys

import lanewise as lw

model = lw.Model(sys.argv[1])

questions = [f"Name a city in {country}." for country in ("France", "Japan", "Peru")]
answers = model.generate_batch(questions, max_tokens=20, temperature=0)
print(answers)

with lw.Engine(model, max_sequences=64, draft="ngram") as engine:
    story = engine.submit("Tell a story.", max_tokens=60, stop=["The end"], seed=1)
    names = engine.submit("Name a cat.", max_tokens=8, n=3, temperature=1, logprobs=5)
    for piece in story:
        print(piece.text, end="", flush=True)
    for name in names.result():
        print(name, sum(entry.logprob for entry in name.logprobs))
    print(story.stop_reason, story.cached_tokens, engine.statistics)


async def answer(engine: lw.Engine, question: str) -> str:
    text = ""
    async for piece in engine.submit(question, max_tokens=20, temperature=0):
        text += "" if piece.is_reasoning else piece.text
    return text


async def main() -> list[str]:
    with lw.Engine(model) as engine:
        return await asyncio.gather(*(answer(engine, question) for question in questions))


streamed = asyncio.run(main())
assert streamed == answers or model.device.name != "cpu"  # A GPU's rounding depends on the batch.

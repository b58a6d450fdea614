"""Has a model answer a question, and scores a text. Usage: generate.py MODEL"""

import sys

import lanewise as lw

source = sys.argv[1]

model = lw.Model(source)
print(model.generate("Why is the sky blue?", max_tokens=100))
for piece in model.stream("Once upon a time", raw=True, max_tokens=20, temperature=0.8, seed=1):
    print(piece.text, end="", flush=True)
logits = model.logits(model.tokenizer.encode("The sky is"))  # [tokens, vocabulary]

assert logits.shape[1] == model.config.vocabulary

"""Makes a model answer in JSON, and call a tool. Usage: tools_and_json.py MODEL"""

import json
import sys

import lanewise as lw

model = lw.Model(sys.argv[1])

schema = {"properties": {"kind": {"enum": ["cat", "dog"]}}, "required": ["kind"]}
pet = json.loads(model.generate("Describe a pet in JSON.", json_schema=schema))
print(pet)

port = {"properties": {"port": {"enum": ["Bergen", "Hull"]}}, "required": ["port"]}
tools = [{"name": "tides", "description": "Lists tides", "parameters": port}]
answer = model.generate("Tides in Bergen?", tools=tools, tool_choice="tides")
for name, arguments in answer.tool_calls:
    print(name, json.loads(arguments))

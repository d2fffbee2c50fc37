"""Small transcripts, in OpenAI's chat form."""

import json

from annotate.formats import read_batch
from annotate.tasks import load_task


def user(text="Tidy my folder."):
    return {"role": "user", "content": text}


def said(text="All tidy."):
    return {"role": "assistant", "content": text}


def call(id_="a", arguments='{"path": "notes.txt"}', name="delete_file"):
    return {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}


def calls(*made, **keys):
    return {"role": "assistant", "content": None, "tool_calls": list(made or [call()]), **keys}


def result(id_="a", text="deleted"):
    return {"role": "tool", "tool_call_id": id_, "content": text}


def episode(count=1, request="Tidy my folder."):
    steps = [each for n in range(count) for each in (calls(call(f"c{n}")), result(f"c{n}"))]
    return [user(request), *steps, said()]


def batch_of(*rows, task=None):
    data = "".join(json.dumps(row) + "\n" for row in rows).encode()
    return read_batch(data, "log.jsonl", load_task(task) if isinstance(task, str) else task)


def steps_of(messages, **others):
    return batch_of({"messages": messages, **others}).items[0].content["messages"]

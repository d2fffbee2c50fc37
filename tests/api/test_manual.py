import re
import socket
from urllib.parse import urlsplit

import pandas as pd
import pytest

from tests.api.in_process import run_in_this_process
from tests.live.scripted import ScriptedServer
from tests.support import ROOT


@pytest.mark.slow
def test_the_examples_run_as_one_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_in_this_process(monkeypatch)
    page = (ROOT / "docs/how-to/python.md").read_text(encoding="utf-8")
    script = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert script.count("http://") == 1, "only the scripted server may be called"
    made = {}
    with ScriptedServer() as server:
        exec(re.sub(r'http://[^"]+', server.url, script), made)
    made["workspace"].close()

    assert made["verdict"] == made["audit"].to_frame("verdicts")["verdict"].item()
    assert len(made["estimates"]) == 1
    assert made["gold"]["response"].tolist() == made["frame"]["response"].tolist()
    assert set(made["on_dev"]["judge"]) == {made["tuned"].name}
    assert made["progress"]["labels_wanted"] == 6
    assert set(pd.read_parquet("ratings.parquet")["rater"]) == {"baseline"}
    address = urlsplit(made["link"])
    assert made["app"].link.startswith(f"http://{address.netloc}/signin")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((address.hostname, address.port))

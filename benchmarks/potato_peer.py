"""Install, start and drive Potato, the closest rival. It is GPL-3.0, and is only run here."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import yaml
from playwright.sync_api import Page

from benchmarks import job
from tests.browser.harness import free_port

VERSION = "2.12.1"
TEXT = ".text-display-content"
KEYS = ("1", "q", "a", "ArrowRight")
ADMIN = {"X-API-Key": "benchmark"}


def install(venv: Path) -> Path:
    program = venv / "bin" / "potato"
    if not program.exists():
        print(f"Installing Potato {VERSION} in {venv}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        package = f"potato-annotation=={VERSION}"
        subprocess.run([venv / "bin" / "pip", "install", "--quiet", package], check=True)
    return program


def write_project(folder: Path, items: int, *, labelled: bool) -> Path:
    folder.mkdir()
    lines = (json.dumps(item) + "\n" for item in job.responses(items))
    (folder / "items.jsonl").write_text("".join(lines))
    schemes = [
        {
            "annotation_type": "radio",
            "name": question.name,
            "description": question.text,
            "labels": [
                {"name": value, "key_value": key}
                for value, key in zip(question.values, keys, strict=True)
            ],
        }
        for question, keys in zip(job.TASK.questions, ("1234", "qwer", "asdf"), strict=True)
    ]
    fields = [{"key": key, "type": "text", "label": key} for key in ("response", "prompt")]
    config = {
        "annotation_task_name": "responses",
        "task_dir": ".",
        "output_annotation_dir": "output",
        "data_files": ["items.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "response"},
        "instance_display": {"fields": fields},
        "num_annotators_per_item": 2,
        "assignment_strategy": "least_annotated",
        "annotation_telemetry": {"enabled": False},
        "admin_api_key": ADMIN["X-API-Key"],
        "require_password": False,
        "annotation_schemes": schemes,
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    if labelled:
        _write_labels(folder / "output", items)
    return folder


def _write_labels(output: Path, items: int) -> None:
    """As the files in which Potato keeps each person's work."""
    work: dict[str, dict[str, list[object]]] = defaultdict(dict)
    for item, rater, answers in job.labels(items):
        work[rater][item] = [[{"schema": name, "name": v}, v] for name, v in answers.items()]
    for annotator in job.ANNOTATORS:
        state = {
            "user_id": annotator,
            "instance_id_ordering": list(work[annotator]),
            "current_instance_index": 0,
            "current_phase_and_page": ["annotation", None],
            "completed_phase_and_pages": [],
            "max_assignments": items,
            "instance_id_to_behavioral_data": {},
            "instance_id_to_label_to_value": work[annotator],
            "instance_id_to_span_to_value": {},
            "phase_to_page_to_label_to_value": {},
            "phase_to_page_to_span_to_value": {},
        }
        (output / annotator).mkdir(parents=True)
        (output / annotator / "user_state.json").write_text(json.dumps(state))


@contextmanager
def running(program: Path, folder: Path) -> Iterator[str]:
    """Its address, once it answers."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [program, "start", "config.yaml", "--host", "127.0.0.1", "-p", str(port)]
    with (folder / "log.txt").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 300
        with httpx.Client(trust_env=False) as client:
            while not _answers(client, url):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Potato did not start:\n{(folder / 'log.txt').read_text()}")
                time.sleep(0.05)
        yield url
    finally:
        process.kill()
        process.wait()


def _answers(client: httpx.Client, url: str) -> bool:
    try:
        return client.get(url).status_code < 500
    except httpx.TransportError:
        return False


def sign_in(page: Page, url: str, name: str) -> None:
    page.goto(url)
    page.fill("#login-email", name)
    page.keyboard.press("Enter")


def agreement(url: str, *, as_page: bool) -> httpx.Response:
    query = {"format": "html" if as_page else "json"}
    reply = httpx.get(f"{url}/admin/iaa", params=query, headers=ADMIN, timeout=600, trust_env=False)
    return reply.raise_for_status()

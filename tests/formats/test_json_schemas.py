import json

import jsonschema
import pytest
import yaml

from annotate.formats.json_schemas import json_schemas
from annotate.paths import SCHEMAS, SEED_DATA
from annotate.tasks import builtin_names


def validator(name):
    return jsonschema.Draft202012Validator(
        json.loads((SCHEMAS / f"{name}.schema.json").read_text())
    )


def test_the_schemas_are_current():
    stored = {path.name: path.read_text() for path in SCHEMAS.glob("*.schema.json")}
    assert stored == json_schemas(), "run: python -m annotate.formats.json_schemas"


@pytest.mark.parametrize("name", builtin_names())
def test_the_task_schema_accepts_a_built_in_task_and_no_misspelt_key(name):
    task = yaml.safe_load((SCHEMAS / f"{name}.yaml").read_text())
    validator("task").validate(task)
    assert not validator("task").is_valid(task | {"guidlines": ""})


@pytest.mark.parametrize("name", ["responses", "dialogues", "recovery"])
def test_the_demo_files_fit_the_import_schemas(name):
    schema = validator(f"import-{name}")
    for line in (SEED_DATA / f"{name}.jsonl").read_text().splitlines():
        schema.validate(json.loads(line))
    assert not schema.is_valid({"id": 1})

import zipfile

from tests.installed import build_wheel
from tests.support import ROOT


def files_in(folder):
    return {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def test_the_wheel_holds_every_source_and_data_file(tmp_path):
    data = {f"annotate/_data/{name}" for name in files_in("schemas") | files_in("seed_data")}
    with zipfile.ZipFile(build_wheel(tmp_path)) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert "annotate/_data/schemas/response.yaml" in shipped
    assert shipped >= files_in("annotate") | data
    assert {name.partition("/")[0] for name in shipped} == {"annotate"}

"""Its command."""

from annotate.cli.common.options import DEFAULT_DB, Db, Json, StudyArgument, print_result, study_at


def tones(study: StudyArgument, as_json: Json = False, db: Db = DEFAULT_DB) -> None:
    """Count a study's letters by their tone."""
    print_result(study_at(db, study).tones(), as_json)

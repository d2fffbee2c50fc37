#!/bin/sh
# A CI job: run a release's judge again, and fail if it has got worse. Start in an empty folder.
set -eu
annotate import "$RELEASE" --study check
annotate judge check --file "$RELEASE/judges/guard.yaml" --name rerun --api-base "$JUDGE_URL"
annotate audit check --require 'rerun>=guard'

"""The server's resident memory, as simulated annotators save labels without a pause. Linux only.

python -m benchmarks.memory [--labels 50000]
"""

import os
from pathlib import Path

from benchmarks.databases import new_database, parser_for, print_columns
from tests.browser.harness import Server
from tests.store.simulated_team import Team
from tests.studies.making import make_study

PEOPLE, READINGS = 6, 10
PACE = 0.001


def resident_mb(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def run(kind: str, labels: int) -> dict[str, object]:
    figures: dict[str, object] = {}
    with new_database(kind) as (db, _), Server(db, "--no-worker") as server:
        team = Team(make_study(db, labels, wanted=3), PEOPLE, [server.port])
        with team.at_work(PACE):
            for goal in (labels * n // READINGS for n in range(1, READINGS + 1)):
                team.wait_for_saves(goal - team.saved, seconds=900)
                figures[f"MB after {goal:,} labels"] = f"{resident_mb(server.process.pid):.1f}"
        return figures | team.faults()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--labels", type=int, default=5000)
    options = parser.parse_args()
    print_columns({kind: run(kind, options.labels) for kind in options.database})


if __name__ == "__main__":
    main()

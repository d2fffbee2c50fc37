from tests.studies.making import make_study
from tests.studies.test_crowds import RIGHT, Participant, crowd_link


def test_bonuses_are_lines_that_prolific_takes(db, cli):
    study = make_study(db, 6)
    link = crowd_link(study, items_each=2)
    for name, items, seconds in (("slow", 2, 900), ("quick", 2, 60), ("unfinished", 1, 300)):
        person = Participant(study, link, name)
        for _ in range(items):
            person.save(person.cards()[0], *RIGHT, seconds=seconds)
        person.claim()
    printed = cli("payment", "study", "--rate", 12, "--bonuses", 2.5).out
    assert printed == "slow,3.50\nunfinished,1.00\n"
    assert "--rate" in cli("payment", "study", "--bonuses", 2.5, ok=False).err

"""Draw the items that go to people, and record every item's probability."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import func, update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.stats.draw import Draw, SampleRequest, draw_sample
from annotate.store.sql.prepared import Prepared, given
from annotate.store.tables.studies import IS_MEASURED, Item, Sample
from annotate.studies.access import OpenStudy
from annotate.studies.datasets import load_dataset
from annotate.studies.events import makeup_of, record
from annotate.studies.tallies import Outlook, count_ahead
from annotate.studies.tallies.counting import SET_TALLY, CountAhead

_SET_CHANCE = Prepared(SET_TALLY.values(probability=given("chance"), queued=given("sampled")))
_PLACE = update(Item).filter_by(id=given("item")).values(position=given("place"))


@dataclass(frozen=True)
class PastDraw:
    request: SampleRequest
    added: int
    created_at: float


def take_sample(study: OpenStudy, request: SampleRequest) -> Draw:
    """From now on only sampled items are handed to people. No label is touched."""
    earlier = len(past_draws(study))
    draw = draw_sample(load_dataset(study), request)
    with study.read() as session:
        makeup, ids = makeup_of(session, study.id), _measured(session, study)
    if ids.keys() != set(draw.probability.index):
        raise _overtaken()
    sampled = {*draw.earlier, *draw.positions.index}
    queued = {item: key in sampled for key, item in ids.items()}
    counted = count_ahead(study, Outlook(queued=queued))
    if queued.keys() - counted.tallies.keys():
        raise _overtaken()
    chances, design = _chances(draw, ids, queued, counted), _design(request, draw, ids)
    places = [{"item": ids[str(key)], "place": at} for key, at in draw.positions.to_dict().items()]
    with study.write() as session:
        draws = session.exec(select(func.count()).where(Sample.study_id == study.id)).one()
        is_same = makeup_of(session, study.id) == makeup or _measured(session, study) == ids
        if draws != earlier or not is_same:
            raise _overtaken()
        _SET_CHANCE.run_each(session, chances)
        if places:
            session.connection().execute(_PLACE, places)
        session.add(Sample(study_id=study.id, design=design))
        counted.mend(session)
        how = (
            f"stratified by {'the doubt of ' * request.unsure}{request.judge}"
            if request.judge
            else "at random"
        )
        record(session, study, "sample", f"Drew {draw.added:,} items {how}, seed {request.seed}")
    return draw


def past_draws(study: OpenStudy) -> list[PastDraw]:
    with study.read() as session:
        rows = session.exec(select(Sample).filter_by(study_id=study.id).order_by(col(Sample.id)))
        return [
            PastDraw(
                SampleRequest(**row.design["request"]), len(row.design["drawn"]), row.created_at
            )
            for row in rows
        ]


def _measured(session: Session, study: OpenStudy) -> dict[str, int]:
    query = select(Item.key, Item.id).where(Item.study_id == study.id, IS_MEASURED)
    return dict(session.exec(query).all())


def _overtaken() -> UserError:
    return UserError("The study changed during the draw, so nothing was drawn. Try again.")


def _chances(
    draw: Draw, ids: dict[str, int], queued: dict[int, bool], counted: CountAhead
) -> list[dict[str, Any]]:
    """With each item's tally, so that its row is written once."""
    alike = defaultdict(list)
    for key, chance in draw.probability.to_dict().items():
        item = ids[str(key)]
        alike[chance, queued[item], counted.tallies[item]].append(item)
    return [
        {"items": items, "chance": chance, "sampled": sampled, **tally._asdict()}
        for (chance, sampled, tally), items in alike.items()
    ]


def _design(request: SampleRequest, draw: Draw, ids: dict[str, int]) -> dict[str, Any]:
    """`drawn` and `gains` let `datasets` weight a draw that is only partly labelled."""
    gains = defaultdict(list)
    for key, gain in draw.gain.to_dict().items():
        gains[gain].append(ids[str(key)])
    return {
        "request": asdict(request),
        "drawn": [ids[key] for key in draw.positions.index],
        "gains": list(gains.items()),
    }

"""Draw the items that go to people, and record every item's probability."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import func, update
from sqlmodel import Session, col, select

from annotate.errors import UserError
from annotate.stats.draw import Draw, SampleRequest, draw_sample
from annotate.store.sql.prepared import Prepared, among, given
from annotate.store.tables.studies import IS_MEASURED, Item, Rater, Sample, Submission
from annotate.studies.access import OpenStudy
from annotate.studies.datasets import load_dataset
from annotate.studies.events import makeup_of, record
from annotate.studies.tallies import Outlook, count_ahead, retally_study
from annotate.studies.tallies.counting import SET_TALLY, CountAhead
from annotate.wording import counted

_SET_CHANCE = Prepared(SET_TALLY.values(probability=given("chance"), queued=given("sampled")))
_RESTORE = Prepared(
    update(Item)
    .where(among(Item.id, "items"), col(Item.study_id) == given("study"))
    .values(probability=given("chance"), queued=given("sampled"))
)
_PLACE = update(Item).filter_by(id=given("item")).values(position=given("place"))


@dataclass(frozen=True)
class PastDraw:
    request: SampleRequest
    added: int
    created_at: float
    for_certify: bool = False


def take_sample(study: OpenStudy, request: SampleRequest) -> Draw:
    """From now on only sampled items are handed to people. No label is touched."""
    earlier = len(past_draws(study))
    draw = draw_sample(load_dataset(study), request)
    by = f"stratified by {'the doubt of ' * request.unsure}{request.judge}"
    how = by if request.judge else "at random"
    if request.where:
        how += f" where {request.conditions}"
    store_draw(study, request, draw, earlier, how=how)
    return draw


def store_draw(
    study: OpenStudy,
    request: SampleRequest,
    draw: Draw,
    earlier: int,
    *,
    how: str,
    also: Callable[[Session], None] | None = None,
) -> None:
    """`earlier` counts the draws that `draw` builds on, and `how` is for the history.

    `also` runs in the same transaction. It makes the draw a certification's, which is never undone.
    """
    with study.read() as session:
        makeup, ids = makeup_of(session, study.id), _measured(session, study)
    if ids.keys() != set(draw.probability.index):
        raise _overtaken()
    sampled = {*draw.earlier, *draw.positions.index}
    queued = {item: key in sampled for key, item in ids.items()}
    ahead = count_ahead(study, Outlook(queued=queued))
    if queued.keys() - ahead.tallies.keys():
        raise _overtaken()
    chances, design = _chances(draw, ids, queued, ahead), _design(request, draw, ids)
    places = [{"item": ids[str(key)], "place": at} for key, at in draw.positions.to_dict().items()]
    with study.write() as session:
        draws = session.exec(select(func.count()).where(Sample.study_id == study.id)).one()
        is_same = makeup_of(session, study.id) == makeup or _measured(session, study) == ids
        if draws != earlier or not is_same:
            raise _overtaken()
        if also:
            design["for_certify"] = True
        else:
            design["undo"] = _as_it_stands(session, study, set(design["drawn"]))
        _SET_CHANCE.run_each(session, chances)
        if places:
            session.connection().execute(_PLACE, places)
        session.add(Sample(study_id=study.id, design=design))
        ahead.mend(session)
        if also:
            also(session)
        record(session, study, "sample", f"Drew {draw.added:,} items {how}, seed {request.seed}")


def undo_draw(study: OpenStudy, *, dry_run: bool = False) -> PastDraw:
    """Take back the latest draw, and put every probability and the queue back as they were."""
    with study.read() if dry_run else study.write() as session:
        sample = _latest_to_undo(session, study)
        past, undo = _past(sample), sample.design["undo"]
        if dry_run:
            return past
        for chance, queued, items in undo["items"]:
            _RESTORE.run_each(
                session, [{"items": items, "chance": chance, "sampled": queued, "study": study.id}]
            )
        if places := [{"item": item, "place": place} for item, place in undo["places"]]:
            session.connection().execute(_PLACE.filter_by(study_id=study.id), places)
        session.delete(sample)
        retally_study(session, study)
        text = f"Undid the draw of {counted(past.added, 'item')}, seed {past.request.seed}"
        record(session, study, "sample", text)
    return past


def _latest_to_undo(session: Session, study: OpenStudy) -> Sample:
    latest = select(Sample).filter_by(study_id=study.id).order_by(col(Sample.id).desc())
    sample = session.exec(latest).first()
    if sample is None:
        raise UserError("No sample has been drawn, so there is nothing to undo.")
    if sample.design.get("for_certify"):
        raise UserError("The latest draw cannot be undone, since a certification rests on it.")
    if "undo" not in sample.design:
        raise UserError(
            "The latest draw cannot be undone: it is from an earlier round or release, and what "
            "it replaced is not recorded. Draw again to add to it."
        )
    answered = select(Submission.item_id).where(
        Submission.study_id == study.id,
        Submission.id > sample.design["undo"]["last_submission"],
        Submission.rater_id == Rater.id,
        Rater.kind != "judge",
        ~col(Submission.skipped),
    )
    if labelled := set(session.exec(answered)).intersection(sample.design["drawn"]):
        raise UserError(
            f"The latest draw cannot be undone: people have labelled {len(labelled):,} of its "
            "items, and the rates rest on their probabilities. Draw again to add to it."
        )
    return sample


def _as_it_stands(session: Session, study: OpenStudy, drawn: Collection[int]) -> dict[str, Any]:
    """What a draw is about to replace."""
    query = select(Item.id, Item.probability, Item.queued, Item.position)
    rows = session.exec(query.where(Item.study_id == study.id, IS_MEASURED)).all()
    alike = defaultdict(list)
    for item, chance, queued, _ in rows:
        alike[chance, queued].append(item)
    last = select(func.max(Submission.id)).where(Submission.study_id == study.id)
    return {
        "items": [[*same, items] for same, items in alike.items()],
        "places": [[item, place] for item, _, _, place in rows if item in drawn],
        "last_submission": session.exec(last).one() or 0,
    }


def past_draws(study: OpenStudy) -> list[PastDraw]:
    with study.read() as session:
        rows = session.exec(select(Sample).filter_by(study_id=study.id).order_by(col(Sample.id)))
        return [*map(_past, rows)]


def _past(sample: Sample) -> PastDraw:
    design = sample.design
    where = tuple((column, tuple(values)) for column, values in design["request"].get("where", ()))
    request = SampleRequest(**design["request"] | {"where": where})
    return PastDraw(request, len(design["drawn"]), sample.created_at, "for_certify" in design)


def _measured(session: Session, study: OpenStudy) -> dict[str, int]:
    query = select(Item.key, Item.id).where(Item.study_id == study.id, IS_MEASURED)
    return dict(session.exec(query).all())


def _overtaken() -> UserError:
    return UserError("The study changed during the draw, so nothing was drawn. Try again.")


def _chances(
    draw: Draw, ids: dict[str, int], queued: dict[int, bool], ahead: CountAhead
) -> list[dict[str, Any]]:
    """With each item's tally, so that its row is written once."""
    alike = defaultdict(list)
    for key, chance in draw.probability.to_dict().items():
        item = ids[str(key)]
        alike[chance or None, queued[item], ahead.tallies[item]].append(item)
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

"""Settles who the speakers are. A folder may hold a person, or only one of somebody's sessions.

Names come first: `ann` and `bob` are two people, and `Anna` and `anna` are one. The sound is asked
about `day1` and `day2`, which are likely to be one, and about names that tell nothing.
"""

import collections
import dataclasses
import functools
import logging
import re
from collections.abc import Iterator, Sequence

from jaxtts.corpus.clips import ONLY_SPEAKER, Clip, Skip
from jaxtts.corpus.likeness import Likeness, Voiceprint, likeness, voiceprint
from jaxtts.corpus.names import folded, is_numbered, is_person, is_split, person_part
from jaxtts.errors import InputError, some
from jaxtts.io.textfile import composed

_log = logging.getLogger(__name__)

_MOST_HEARD = 40  # Places. Of more, only a sample is heard.
_SAMPLE = 16
_CROWD = 5  # Among this many names that are mostly different people, two may well sound alike.
_WITNESSES = 3  # The places that stand for a person.


@dataclasses.dataclass(eq=False)
class _Place:
    """The clips of one folder, or of one value in a column. They are never parted."""

    path: tuple[str, ...]
    owner: tuple[str, ...]  # What the path says of whose they are. Nothing, for `day1`.
    corpus: str  # Among several on the command line.
    is_sure: bool  # That `owner` is a person.
    clips: list[Clip] = dataclasses.field(default_factory=list)

    def __str__(self) -> str:
        return "/".join(self.path) or ONLY_SPEAKER

    @functools.cached_property
    def voice(self) -> Voiceprint | None:
        return voiceprint(self.clips)

    @functools.cached_property
    def texts(self) -> set[str]:
        return {clip.text for clip in self.clips if clip.text}


_Person = list[_Place]
_Doubt = tuple[_Place, _Place]


def with_people(items: Sequence[Clip | Skip], choice: str, has_corpora: bool) -> list[Clip | Skip]:
    """`choice` is that of --speakers. With `has_corpora`, each id starts with its corpus."""
    places = _places([item for item in items if isinstance(item, Clip)], has_corpora)
    if choice == "one":
        people = [places] if places else []
    else:
        people = _by_names(places) if choice == "apart" else _by_names_and_sound(places)
    names = _names(people)
    is_as_listed = all(c.is_named and c.speaker in names for own in places for c in own.clips)
    if choice == "auto" and len(places) > 1 and not is_as_listed:
        _log.info("%s", _decision(names))
    speakers = {c.id: name for name, person in names.items() for own in person for c in own.clips}
    return [
        dataclasses.replace(item, speaker=speakers[item.id]) if isinstance(item, Clip) else item
        for item in items
    ]


def _places(clips: Sequence[Clip], has_corpora: bool) -> list[_Place]:
    by_folder = collections.defaultdict(list)
    for clip in clips:
        folders = () if clip.is_named else tuple(clip.id.split("/")[:-1])
        by_folder[clip.speaker, clip.is_named, folders, clip.group].append(clip)
    below = collections.defaultdict(set)  # The folders in each, and "" for its own clips.
    for _, _, folders, _ in by_folder:
        for depth, name in enumerate([*folders, ""]):
            below[folders[:depth]].add(name)
    places: dict[tuple[str, ...], _Place] = {}
    for (_, is_named, folders, _), own in by_folder.items():
        is_alone = [len(below[folders[:depth]]) == 1 for depth in range(len(folders))]
        steps = _named_steps(own[0]) if is_named else _steps(own[0], is_alone, has_corpora)
        path, owners = tuple(name for name, _ in steps), tuple(o for _, o in steps if o)
        is_sure = is_named or (bool(owners) and is_person(owners[-1]))
        owner = owners[-1:] if is_sure and not is_numbered(owners[-1]) else owners
        place = _Place(path, owner, own[0].id.partition("/")[0] if has_corpora else "", is_sure)
        places.setdefault(tuple(map(folded, path)), place).clips.extend(own)
    return list(places.values())


def _named_steps(clip: Clip) -> list[tuple[str, str]]:
    *corpora, name = clip.speaker.split("/")
    return [*((own, person_part(own)) for own in corpora), (name, folded(name) or "/")]


def _steps(clip: Clip, is_alone: Sequence[bool], has_corpora: bool) -> list[tuple[str, str]]:
    """The folders down to the first that may be a person, each with what it says of its owner."""
    fewest = 0 if clip.speaker == ONLY_SPEAKER else clip.speaker.count("/") + 1
    steps = []
    for depth, name in enumerate(clip.id.split("/")[:-1]):
        if depth < has_corpora or not is_split(name):
            owner = person_part(name)
            may_be_person = not is_alone[depth] and not _is_prompt_group(clip, name)
            steps.append((name, owner if may_be_person or is_person(owner) else ""))
            if steps[-1][1] and len(steps) >= max(fewest, has_corpora + 1):
                return steps
    if clip.group:  # Numbers under an unknown heading are more often a count than a person.
        steps.append(
            (clip.group, "" if re.fullmatch(r"[\d ]+", clip.group) else folded(clip.group))
        )
    return steps


def _is_prompt_group(clip: Clip, folder: str) -> bool:
    """piper-recording-studio saves `nl-NL/GROUP/ID.webm`, with `ID.txt` beside it."""
    *_, language, group = ("", "", *(clip.text_file.parent.parts if clip.text_file else ()))
    return folder == group and bool(re.fullmatch("[a-z]{2,3}-[A-Z]{2}", language))


def _by_names(places: Sequence[_Place]) -> list[_Person]:
    people = collections.defaultdict(list)
    for place in places:
        people[place.owner or place].append(place)
    return list(people.values())


def _by_names_and_sound(places: list[_Place]) -> list[_Person]:
    if len(places) > _MOST_HEARD:
        return _by_a_sample(places)
    people, doubts = _gathered(places, trusts_names=False)
    owners = {place.owner for place in places}
    if len(owners) >= _CROWD and 2 * (len(people) - len(doubts)) > len(owners):
        people, doubts = _gathered(places, trusts_names=True)
    if doubts:
        raise _unsure(*doubts[0])
    return people


def _by_a_sample(places: list[_Place]) -> list[_Person]:
    """All are one person if the sample is. Otherwise names decide, where there are any."""

    def sampled(many: list[_Place]) -> list[_Person]:
        return _gathered(many[:: len(many) // _SAMPLE + 1], trusts_names=False)[0]

    sure = {place.owner for place in places if place.is_sure}
    if len(sure) < 2 and len(sampled(places)) == 1:
        return [places]
    nameless = [place for place in places if not place.owner]
    if len(found := sampled(nameless)) > 1:
        raise _unsure(found[0][0], found[1][0])
    return _by_names([place for place in places if place.owner]) + [nameless] * bool(nameless)


def _gathered(places: list[_Place], trusts_names: bool) -> tuple[list[_Person], list[_Doubt]]:
    """Each place joins the first person whom it is, and those with most clips go first."""
    people: list[_Person] = []
    doubts: list[_Doubt] = []
    for place in sorted(places, key=lambda own: (not own.is_sure, -len(own.clips))):
        doubt = None
        for person in sorted(people, key=lambda own: own[0].owner != place.owner):
            if any(_are_apart(place, other, trusts_names) for other in person):
                continue
            verdicts = [_are_one(place, other) for other in person[:_WITNESSES]]
            if any(verdicts):
                person.append(place)
                break
            doubt = doubt or ((person[0], place) if None in verdicts else None)
        else:
            people.append([place])
            doubts += [doubt] if doubt else []
    return people, doubts


def _are_apart(first: _Place, second: _Place, trusts_names: bool) -> bool:
    """Whether they are two people, however they sound."""
    if first.owner == second.owner:
        return False
    if trusts_names or first.corpus != second.corpus or (first.is_sure and second.is_sure):
        return True
    fewest = min(len(first.texts), len(second.texts))  # People read the same prompts.
    return bool(first.owner and second.owner) and 2 * len(first.texts & second.texts) > fewest


def _are_one(first: _Place, second: _Place) -> bool | None:
    """None for a doubt. The more alike their names are, the less alike they need to sound."""
    heard = likeness(first.voice, second.voice)
    if first.owner == second.owner:
        if heard == Likeness.FAR and not first.owner:
            return None
        return heard != Likeness.OTHER
    if heard is None:
        return None if first.clips[0].group or second.clips[0].group else False
    return None if heard == Likeness.NEAR else heard == Likeness.SAME


def _unsure(first: _Place, second: _Place) -> InputError:
    listing = next((own.clips[0].text_file for own in (first, second) if own.clips[0].group), None)
    where, kind = (f" in {listing}", "value") if listing else ("", "folder")
    columns = ", or name the speaker's column with --columns" if listing else ""
    return InputError(
        f"Cannot tell by name or by sound whether {first} and {second}{where} are one person. Add "
        f"--speakers one if a single person speaks in all, or --speakers apart if each {kind} is "
        f"somebody else{columns}."
    )


def _names(people: Sequence[_Person]) -> dict[str, _Person]:
    """Somebody who has all of one folder or value, and no more, keeps its name."""
    sizes = collections.Counter(c.speaker for own in people for place in own for c in place.clips)
    named: dict[str, _Person] = {}
    for person in people:
        own = collections.Counter(clip.speaker for place in person for clip in place.clips)
        choices = [name for name in own if len(own) == 1 and own[name] == sizes[name]]
        choices += _new_names(person, is_alone=len(people) == 1)
        named[next(name for name in choices if name not in named)] = person
    return dict(sorted(named.items()))


def _new_names(person: _Person, is_alone: bool) -> Iterator[str]:
    """The best first. Of several spellings it is the first, so that adding clips keeps the name."""
    owners = {place.owner for place in person}
    first = min(person, key=lambda place: (not place.is_sure, not place.owner, place.path))
    if is_alone and (len(owners) > 1 or not first.owner):
        yield ONLY_SPEAKER
    parts = [part for place in person for c in place.clips for part in c.speaker.split("/")]
    parts += [part for place in person for part in place.path]
    spellings = sorted(" ".join(composed(own).split()) for own in set(parts))
    if first.owner:
        spelled = {folded(own): own for own in reversed(spellings)}
        yield "/".join(spelled.get(part, part) for part in first.owner)
    yield from (str(first), f"{first}/{first.clips[0].id}")


def _decision(people: dict[str, _Person]) -> str:
    if len(people) == 1:
        places = some(sorted(map(str, *people.values())), 4)
        return f"One speaker in {places}. If they are different people, add --speakers apart."
    names = [
        f"{name} (in {some(sorted(map(str, person)), 3)})" if person[1:] else name
        for name, person in people.items()
    ]
    return f"{len(people)} speakers: {some(names)}. If they are one person, add --speakers one."

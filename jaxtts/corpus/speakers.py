"""Assigns each clip a speaker. A folder may hold a person, or only one of somebody's sessions.

Names come first: `ann` and `bob` are two people, and `Anna` and `anna` are one. The sound decides
for `day1` and `day2`, which are likely to be one person, and for names that tell nothing.
"""

import collections
import dataclasses
import functools
import logging
import re
from collections.abc import Iterator, Sequence

from jaxtts.corpus.clips import ONLY_SPEAKER, Clip, Item
from jaxtts.corpus.speaker_names import is_generic, is_person, is_split, normalize_name, person_part
from jaxtts.corpus.speaker_similarity import Similarity, Voiceprint, similarity, voiceprint
from jaxtts.corpus.tables import sample_evenly
from jaxtts.errors import InputError, some
from jaxtts.io.textfile import to_nfc

_log = logging.getLogger(__name__)

_MOST_COMPARED = 40  # Of more groups than this, only a sample is compared by sound.
_SAMPLE = 16
_CROWD = 5  # Among this many names that are mostly different people, two may well sound alike.
_REFERENCES = 3  # A new group is compared with this many of a person's groups.


@dataclasses.dataclass(eq=False)
class _Group:
    """The clips of one folder, or of one value in a column. They all get one speaker."""

    path: tuple[str, ...]
    owner: tuple[str, ...]  # The parts of the path that may name a person. None in `day1`.
    corpus: str  # Among several on the command line.
    is_sure: bool  # Whether `owner` is known to be a person.
    clips: list[Clip] = dataclasses.field(default_factory=list)

    def __str__(self) -> str:
        return "/".join(self.path) or ONLY_SPEAKER

    @functools.cached_property
    def voice(self) -> Voiceprint | None:
        return voiceprint(self.clips)

    @functools.cached_property
    def texts(self) -> set[str]:
        return {clip.text for clip in self.clips if clip.text}


_Person = list[_Group]
_Doubt = tuple[_Group, _Group]


def assign_speakers(items: Sequence[Item], choice: str, has_corpora: bool) -> list[Item]:
    """`choice` is that of --speakers. With `has_corpora`, each id starts with its corpus."""
    groups = _group_clips([item for item in items if isinstance(item, Clip)], has_corpora)
    if choice == "one":
        people = [groups] if groups else []
    else:
        people = _by_names(groups) if choice == "apart" else _by_names_and_sound(groups)
    names = _name_people(people)
    is_as_listed = all(clip.is_named and clip.speaker in names for clip in _clips(groups))
    if choice == "auto" and len(groups) > 1 and not is_as_listed:
        _log.info("%s", _describe(names))
    speakers = {clip.id: name for name, person in names.items() for clip in _clips(person)}
    return [
        dataclasses.replace(item, speaker=speakers[item.id]) if isinstance(item, Clip) else item
        for item in items
    ]


def _clips(groups: Sequence[_Group]) -> list[Clip]:
    return [clip for group in groups for clip in group.clips]


def _group_clips(clips: Sequence[Clip], has_corpora: bool) -> list[_Group]:
    by_folder = collections.defaultdict(list)
    for clip in clips:
        folders = () if clip.is_named else tuple(clip.id.split("/")[:-1])
        by_folder[clip.speaker, clip.is_named, folders, clip.group].append(clip)
    below = collections.defaultdict(set)  # The folders in each, and "" for its own clips.
    for _, _, folders, _ in by_folder:
        for depth, name in enumerate([*folders, ""]):
            below[folders[:depth]].add(name)
    groups: dict[tuple[str, ...], _Group] = {}
    for (_, is_named, folders, _), members in by_folder.items():
        first = members[0]
        is_alone = [len(below[folders[:depth]]) == 1 for depth in range(len(folders))]
        steps = _named_steps(first) if is_named else _folder_steps(first, is_alone, has_corpora)
        path = tuple(name for name, _ in steps)
        owners = tuple(owner for _, owner in steps if owner)
        is_sure = is_named or (bool(owners) and is_person(owners[-1]))
        owner = owners[-1:] if is_sure and not is_generic(owners[-1]) else owners
        group = _Group(path, owner, first.id.partition("/")[0] if has_corpora else "", is_sure)
        groups.setdefault(tuple(map(normalize_name, path)), group).clips.extend(members)
    return list(groups.values())


def _named_steps(clip: Clip) -> list[tuple[str, str]]:
    *corpora, name = clip.speaker.split("/")
    return [
        *((corpus, person_part(corpus)) for corpus in corpora),
        (name, normalize_name(name) or "/"),
    ]


def _folder_steps(clip: Clip, is_alone: Sequence[bool], has_corpora: bool) -> list[tuple[str, str]]:
    """The folders down to the first that may be a person, each with what it says of its owner."""
    fewest = 0 if clip.speaker == ONLY_SPEAKER else clip.speaker.count("/") + 1
    steps = []
    corpus_depth = 1 if has_corpora else 0
    for depth, name in enumerate(clip.id.split("/")[:-1]):
        if depth < corpus_depth or not is_split(name):
            owner = person_part(name)
            may_be_person = not is_alone[depth] and not _is_prompt_group(clip, name)
            steps.append((name, owner if may_be_person or is_person(owner) else ""))
            if steps[-1][1] and len(steps) >= max(fewest, corpus_depth + 1):
                return steps
    if clip.group:  # Numbers under an unknown heading are more often a count than a person.
        is_count = re.fullmatch(r"[\d ]+", clip.group)
        steps.append((clip.group, "" if is_count else normalize_name(clip.group)))
    return steps


def _is_prompt_group(clip: Clip, folder: str) -> bool:
    """piper-recording-studio saves `nl-NL/GROUP/ID.webm`, with `ID.txt` beside it."""
    *_, language, group = ("", "", *(clip.text_file.parent.parts if clip.text_file else ()))
    return folder == group and bool(re.fullmatch("[a-z]{2,3}-[A-Z]{2}", language))


def _by_names(groups: Sequence[_Group]) -> list[_Person]:
    people = collections.defaultdict(list)
    for group in groups:
        people[group.owner or group].append(group)
    return list(people.values())


def _by_names_and_sound(groups: list[_Group]) -> list[_Person]:
    if len(groups) > _MOST_COMPARED:
        return _by_a_sample(groups)
    people, doubts = _cluster(groups, trusts_names=False)
    owners = {group.owner for group in groups}
    if len(owners) >= _CROWD and 2 * (len(people) - len(doubts)) > len(owners):
        people, doubts = _cluster(groups, trusts_names=True)
    if doubts:
        raise _doubt_error(*doubts[0])
    return people


def _by_a_sample(groups: list[_Group]) -> list[_Person]:
    """All are one person if the sample is. Otherwise names decide, where there are any."""

    def cluster_sample(many: list[_Group]) -> list[_Person]:
        return _cluster(sample_evenly(many, _SAMPLE), trusts_names=False)[0]

    sure = {group.owner for group in groups if group.is_sure}
    if len(sure) < 2 and len(cluster_sample(groups)) == 1:
        return [groups]
    nameless = [group for group in groups if not group.owner]
    if len(sample_people := cluster_sample(nameless)) > 1:
        raise _doubt_error(sample_people[0][0], sample_people[1][0])
    people = _by_names([group for group in groups if group.owner])
    return [*people, nameless] if nameless else people


def _cluster(groups: Sequence[_Group], trusts_names: bool) -> tuple[list[_Person], list[_Doubt]]:
    """Each group joins the first person that it matches. Those with most clips go first."""
    people: list[_Person] = []
    doubts: list[_Doubt] = []
    for group in sorted(groups, key=lambda group: (not group.is_sure, -len(group.clips))):
        unsure = []
        for person in sorted(people, key=lambda person: person[0].owner != group.owner):
            if any(_are_apart(group, other, trusts_names) for other in person):
                continue
            matches = [_are_one(group, other) for other in person[:_REFERENCES]]
            if any(matches):
                person.append(group)
                break
            if None in matches:
                unsure.append((person[0], group))
        else:
            people.append([group])
            doubts += unsure[:1]
    return people, doubts


def _are_apart(first: _Group, second: _Group, trusts_names: bool) -> bool:
    """Whether they are two people, however they sound."""
    if first.owner == second.owner:
        return False
    if trusts_names or first.corpus != second.corpus or (first.is_sure and second.is_sure):
        return True
    fewest = min(len(first.texts), len(second.texts))  # People read the same prompts.
    return bool(first.owner and second.owner) and 2 * len(first.texts & second.texts) > fewest


def _are_one(first: _Group, second: _Group) -> bool | None:
    """None for a doubt. The more alike their names are, the less alike they need to sound."""
    sound = similarity(first.voice, second.voice)
    if first.owner == second.owner:
        if sound == Similarity.FAR and not first.owner:
            return None
        return sound != Similarity.OTHER
    if sound is None:
        return None if first.clips[0].group or second.clips[0].group else False
    return None if sound == Similarity.NEAR else sound == Similarity.SAME


def _doubt_error(first: _Group, second: _Group) -> InputError:
    listing = next((c.text_file for c in (first.clips[0], second.clips[0]) if c.group), None)
    where, kind = (f" in {listing}", "value") if listing else ("", "folder")
    columns = ", or name the speaker's column with --columns" if listing else ""
    return InputError(
        f"Cannot tell by name or by sound whether {first} and {second}{where} are one person. Add "
        f"--speakers one if a single person speaks in all, or --speakers apart if each {kind} is "
        f"somebody else{columns}."
    )


def _name_people(people: Sequence[_Person]) -> dict[str, _Person]:
    """Somebody who has all of one folder or value, and no more, keeps its name."""
    sizes = collections.Counter(clip.speaker for person in people for clip in _clips(person))
    named: dict[str, _Person] = {}
    for person in people:
        counts = collections.Counter(clip.speaker for clip in _clips(person))
        choices = [name for name in counts if len(counts) == 1 and counts[name] == sizes[name]]
        choices += _new_names(person, is_alone=len(people) == 1)
        named[next(name for name in choices if name not in named)] = person
    return dict(sorted(named.items()))


def _new_names(person: _Person, is_alone: bool) -> Iterator[str]:
    """The best first. Of several spellings it is the first, so that adding clips keeps the name."""
    owners = {group.owner for group in person}
    first = min(person, key=lambda group: (not group.is_sure, not group.owner, group.path))
    if is_alone and (len(owners) > 1 or not first.owner):
        yield ONLY_SPEAKER
    parts = [part for clip in _clips(person) for part in clip.speaker.split("/")]
    parts += [part for group in person for part in group.path]
    spellings = sorted(" ".join(to_nfc(part).split()) for part in set(parts))
    if first.owner:
        spelled = {normalize_name(part): part for part in reversed(spellings)}
        yield "/".join(spelled.get(part, part) for part in first.owner)
    yield from (str(first), f"{first}/{first.clips[0].id}")


def _describe(people: dict[str, _Person]) -> str:
    if len(people) == 1:
        groups = some(sorted(map(str, *people.values())), 4)
        return f"One speaker in {groups}. If they are different people, add --speakers apart."
    names = [
        f"{name} (in {some(sorted(map(str, person)), 3)})" if person[1:] else name
        for name, person in people.items()
    ]
    return f"{len(people)} speakers: {some(names)}. If they are one person, add --speakers one."

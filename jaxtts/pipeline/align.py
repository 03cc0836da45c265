"""`jaxtts align`: from a recording, a corpus or prepared data to TextGrids."""

import dataclasses
import itertools
import logging
import tempfile
from pathlib import Path

from jaxtts.alignment.align import (
    WORD_TABLE,
    check_shipped_aligner,
    choose_aligner,
    force_align,
    is_shipped_aligner,
    textgrid_name,
    training_alignments,
    write_times,
)
from jaxtts.alignment.hmm.train import KIND as HMM_KIND
from jaxtts.alignment.phone_table import infer_phone_table
from jaxtts.alignment.suspects import SUSPECT_LIST, find_suspects, warn_of_suspects
from jaxtts.bundle.bundle import Bundle
from jaxtts.data.annotations import FROM_TEXTGRIDS, Alignments, Suspects
from jaxtts.data.cleaning import LONGEST_TO_ALIGN_SECONDS
from jaxtts.data.front_end import TextFlags, stored_tokenizer, with_front_end
from jaxtts.data.prepare import prepare
from jaxtts.data.prepared import PreparedData
from jaxtts.data.source import Source
from jaxtts.errors import InputError
from jaxtts.io.results import Origin, Results, origin_of

_log = logging.getLogger(__name__)


def align(source: Source, out: Path, bundle: Bundle | None, deadline: float) -> int:
    """Writes TextGrids, a table of words and a list of suspects. Returns the number of TextGrids.

    Prepared data also gains the alignments that `train duration` and `train tacotron` need. With
    no `bundle`, one is learned until `deadline` at the latest, and is kept in `out/aligner`. A
    small English corpus gets the shipped one.
    """
    source = dataclasses.replace(source, may_be_one_recording=True)
    if bundle and bundle.card.tokenizer and not is_shipped_aligner(bundle):  # It takes any accent.
        corrections = {**bundle.tokenizer.corrections, **source.tokenizer.corrections}
        tokenizer = dataclasses.replace(bundle.tokenizer, corrections=corrections)
        source = dataclasses.replace(source, tokenizer=tokenizer)
    if not bundle or bundle.card.kind == HMM_KIND:
        source = dataclasses.replace(source, longest_seconds=LONGEST_TO_ALIGN_SECONDS)
    place = source.folders[0]
    if not (place / "data.json").exists():
        with tempfile.TemporaryDirectory() as scratch:
            return _write(prepare(source, Path(scratch)), place, bundle, out, deadline)[0]
    data = PreparedData(place)
    given, earlier = Alignments.find(data), Suspects.find(data)
    count, alignments, suspects = _write(data, place, bundle, out, deadline)
    Suspects(suspects, earlier.are_left_out if earlier else True).save(data)
    if given and given.model == FROM_TEXTGRIDS:
        _log.warning("%s keeps the times of its own TextGrids for training.", data.folder)
    else:
        alignments.save(data.folder)
    return count


def for_aligner(source: Source, flags: TextFlags, bundle: Bundle | None) -> Source:
    """With its front end. A trained aligner brings its own, and prepared data has one."""
    source = dataclasses.replace(source, may_be_one_recording=True)
    if (source.folders[0] / "data.json").exists():
        stored = stored_tokenizer(source.folders[0])
        if flags.lexicon and stored and not (stored.corrections or stored.lexicon):
            raise InputError(f"{source.folders[0]} has its phonemes. Give --lexicon to `prepare`.")
        return source
    if not bundle or not bundle.card.tokenizer or is_shipped_aligner(bundle):
        source = with_front_end(source, flags)
        if bundle and is_shipped_aligner(bundle):
            check_shipped_aligner(source.tokenizer)
        return source
    flags = TextFlags(force_language=flags.force_language, lexicon=flags.lexicon)
    return with_front_end(
        source, flags, bundle.tokenizer, bundle.tokenizer, origin="The aligner reads"
    )


def _write(
    data: PreparedData, place: Path, bundle: Bundle | None, out: Path, deadline: float
) -> tuple[int, Alignments, list[str]]:
    """Returns the number of TextGrids, what to train on, and the suspects.

    `place` is where the user keeps the recordings or the data.
    """
    data.check_has_text()
    if bundle and is_shipped_aligner(bundle):
        check_shipped_aligner(data.tokenizer)
    bundle = bundle and infer_phone_table(bundle, data)
    origins: dict[str, Origin] = {WORD_TABLE: (), SUSPECT_LIST: ()}
    for clip in data.clips:
        origins[textgrid_name(clip)] = origin_of(place, data.wave(clip, data.sample_rate).tobytes())
    with Results(out, "alignment", origins) as results:
        if bundle is None:
            bundle = choose_aligner(data, deadline)
            if not is_shipped_aligner(bundle):
                _keep_aligner(bundle, origin_of(place, data.identity), results)
        times = force_align(data, bundle)
        write_times(data, times, results)
        alignments = training_alignments(times, data, bundle)
        suspects = find_suspects(data, bundle, alignments, deadline)
        cleared: dict[str, list[str]] = {c.id: [] for c in data.clips if c.id not in suspects}
        results.write_rows(SUSPECT_LIST, {name: [name] for name in suspects} | cleared, str.strip)
    warn_of_suspects(suspects, out / SUSPECT_LIST, "Listen to each, and correct its line.")
    return len(times), alignments, suspects


def _keep_aligner(aligner: Bundle, origin: Origin, results: Results) -> None:
    """In `aligner`, or `aligner-2` and so on where that holds one learned from other speech."""
    for name in itertools.chain(["aligner"], (f"aligner-{n}" for n in itertools.count(2))):
        weights = f"{name}/weights.safetensors"
        is_own = results.is_untouched(weights) and not results.is_of_other_input(weights, origin)
        if is_own or not (results.folder / name).exists():
            aligner.save(results.folder / name)
            results.note(weights, origin)
            _log.info("The aligner that was learned is in %s.", results.folder / name)
            return

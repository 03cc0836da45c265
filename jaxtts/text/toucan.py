"""The phone tables of IMS-Toucan (Lux, Koch and Vu), and how each release spells IPA with them.

Its aligner hears single letters, so a diphthong is two symbols. `~` is a pause and `#` the end.
"""

import dataclasses
import functools
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from jaxtts.errors import InputError
from jaxtts.text.symbols import Symbols
from jaxtts.text.tokenizer import Tokenizer
from jaxtts.text.tokens import PUNCTUATION, SIGNS, SILENCE, WORD_END, Utterance, is_phone

Phones = Literal["v2.0", "v2.1", "v2.2", "v2.3", "v2.4", "v2.5", "unknown"]
RELEASES: tuple[str, ...] = get_args(Phones)[:-1]
UNKNOWN: Phones = "unknown"  # A checkpoint does not say.

_FIRST_TABLE = "~#?!.ɜɫəɚaðɛɪᵻŋɔɒɾʃθʊʌʒæbʔdefghijklmnɳopɡɹrstuvwxzʀøçɐœyʏɑcɲɣʎβʝɟqɕʲɭɵʑʋʁɨʂɬ"
_SECOND_TABLE = (
    "~#?!ǃ.ɜəaðɛɪŋɔɒɾʃθʊʌʒæbʔdefghijklmnɳopɡɹrstuvwxzʀøçɐœyʏɑcɲɣʎβʝɟqɕɭɵʑʋʁɨʂ"
    "ɓʙɗɖχʛʟɽɢɠǂɦǁĩʍʕɻʄũɤɶõʡʈʜɱɯǀɸʘʐɰɘħɞʉɴʢѵ"
)
_ACCENTS = (
    "\u0308\u0318\u0319\u031a\u031c\u031d\u031e\u031f\u0320\u0324\u0325\u0329\u032a\u032c\u032f"
    "\u0330\u0339\u033a\u033b\u033d\u0361\u1ddd\u1de0"
)
_NASAL = "\u0303"
_SIGNS = (
    SIGNS | {token: mark for mark, token in PUNCTUATION.items()} | {SILENCE: ",", WORD_END: " "}
)
_OWN_RULES = {"cmn": "Mandarin", "vi": "Vietnamese"}  # Toucan reads these in ways of its own.


class Spelling(NamedTuple):
    text: str
    ids: list[int]
    pieces: list[int]  # Which piece each id came from. The first and the last two have -1.
    runs: list[int]  # Neighbours that the aligner cannot tell apart have the same number.
    unknown: list[str]


@dataclasses.dataclass(frozen=True)
class _Rules:
    table: str
    swaps: Sequence[tuple[str, str]]  # In order.
    dropped: str
    modifiers: str = ""  # They have no id. Stress belongs to the next letter, the rest to the last.
    merged: str = "~"  # A run of one of these counts once.
    refused: str = ""

    def spell(self, pieces: Sequence[str]) -> Spelling:
        """`pieces` are IPA and punctuation, such as one for each of our tokens."""
        letters: list[tuple[str, int]] = []
        for index, piece in enumerate(pieces):
            for old, new in self.swaps:
                piece = piece.replace(old, new)
            for letter in re.sub(r"\s", " ", piece):
                is_repeat = letter in self.merged and letters and letters[-1][0] == letter
                if letter not in self.dropped and not is_repeat:
                    letters.append((letter, index))
        inner = [place for place, (letter, _) in enumerate(letters) if letter not in "~ "] or [0]
        return self._numbered([("~", -1), *letters[inner[0] : inner[-1] + 1], ("~", -1), ("#", -1)])

    def _numbered(self, letters: Sequence[tuple[str, int]]) -> Spelling:
        text = "".join(letter for letter, _ in letters)
        spelling, ahead, words = Spelling(text, [], [], [], []), "", 0
        sounds: list[str] = []
        for letter, piece in letters:
            if letter == " ":
                words += 1
            elif letter in self.modifiers and letter == "ˈ":
                ahead = letter
            elif letter in self.modifiers:
                sounds.append(sounds.pop() + letter)
            elif letter in self.table and letter not in self.refused:
                spelling.ids.append(self.table.index(letter))
                spelling.pieces.append(piece)
                sounds.append(f"{words}{ahead}{letter}")
                ahead = ""
            else:
                spelling.unknown.append(letter)
        numbers = {sound: number for number, sound in enumerate(sounds)}
        return spelling._replace(runs=[numbers[sound] for sound in sounds])


@functools.cache
def rules_of(release: str) -> _Rules:
    def swaps(old: str, new: str) -> list[tuple[str, str]]:
        return list(zip(old, new, strict=True))

    minor, nothing = int(release[-1]), [(mark, "") for mark in "—¡¿"]
    if minor < 2:
        pauses = [("...", "~"), *swaps(';:"-,', "~" * 5), ("/", " ")]
        return _Rules(_FIRST_TABLE, nothing + pauses, f"ˈˌːˑ˘|‖ {_NASAL}\u0329\u032a")
    sounds = swaps("ɫɚᵻɧɥɬɮɺ", "ləɨçjszɾ") + swaps("\u030b\u0301\u0304\u0300\u030f", "˥˦˧˨˩")
    modifiers = "ˈːˑ\u0306˥˦˧˨˩" + ("\u030c\u0302" if minor == 2 else "⭧⭨⮁⮃")
    dropped = f"ˌ|ʰʷˁˠ‖•‿↗↘ꜛꜜ{_ACCENTS}"
    if minor >= 3:
        sounds += swaps("\u0302\u030c꜖꜕꜔꜓꜒", "⭨⭧˩˨˧˦˥")
    if minor == 5:
        sounds += [("ʲ", "j"), ("ĩ", f"i{_NASAL}"), ("ũ", f"u{_NASAL}"), ("õ", f"o{_NASAL}")]
        modifiers += _NASAL
    else:
        dropped += f"ʲ{_NASAL}"
    hyphens = {4: [(" - ", "~"), ("-", "")], 5: [(" - ", "~ "), ("- ", "~ "), ("-", "")]}
    pauses = [("/", " "), ("...", "."), ("…", "."), *hyphens.get(minor, [("-", "~")])]
    pauses += swaps('"“”:;,', "~" * 6)
    return _Rules(_SECOND_TABLE, nothing + sounds + pauses, dropped, modifiers, "~ .", "g")


def symbols_of(release: str) -> Symbols:
    return Symbols(tuple(rules_of(release).table))


def spell(utterance: Utterance, release: str) -> Spelling:
    """Its `pieces` count the utterance's phones, with -1 for punctuation."""
    tokens, pieces = utterance.tokens, []
    for token, after in zip(tokens, [*tokens[1:], ""], strict=True):
        is_before_mark = token == WORD_END and after in PUNCTUATION.values()
        pieces.append("" if is_before_mark else _SIGNS.get(token, token))
        pieces[-1] += " " * (token in PUNCTUATION.values())
    spelling = rules_of(release).spell(pieces)
    phones = {place: n for n, place in enumerate(p for p, t in enumerate(tokens) if is_phone(t))}
    return spelling._replace(pieces=[phones.get(place, -1) for place in spelling.pieces])


def check_reading(tokenizer: Tokenizer, release: str) -> None:
    """Refuses phones that would only look like those that the aligner learned."""
    if tokenizer.kind == "characters":
        raise InputError("Toucan's aligner hears phones, not letters. Leave out --characters.")
    own = _OWN_RULES | ({"fr": "French"} if release in ("v2.5", UNKNOWN) else {})
    if tokenizer.kind == "espeak" and (name := own.get(tokenizer.language.partition("-")[0])):
        other = ", or --phones for a release before v2.5" * (name == "French")
        raise InputError(
            f"Toucan has rules of its own for {name}, which jaxtts lacks. "
            f"Give a --dictionary with each word's phones as Toucan writes them{other}."
        )

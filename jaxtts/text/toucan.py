"""The phone tables of IMS-Toucan (Lux, Koch and Vu), and how each release spells IPA with them.

Its aligner knows single letters, so a diphthong is two symbols. `~` is a pause and `#` the end.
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
_SIGNS = SIGNS | {SILENCE: ",", WORD_END: " "}
_SIGNS |= {token: f"{mark} " for mark, token in PUNCTUATION.items()}
_SPECIAL_LANGUAGES = {"cmn": "Mandarin", "vi": "Vietnamese"}  # Toucan has extra rules for these.


class Spelling(NamedTuple):
    text: str
    ids: list[int]
    pieces: list[int]  # Which piece each id came from. The first and the last two have -1.
    runs: list[int]  # Neighbours that the aligner cannot tell apart have the same number.
    unknown: list[str]


@dataclasses.dataclass(frozen=True)
class _Rules:
    table: str
    replacements: Sequence[tuple[str, str]]  # In order.
    dropped: str
    modifiers: str = ""  # They have no id. Stress belongs to the next letter, the rest to the last.
    merged: str = "~"  # A run of one of these counts once.
    refused: str = ""

    def spell(self, pieces: Sequence[str]) -> Spelling:
        """`pieces` are IPA and punctuation, such as one for each of our tokens."""
        letters: list[tuple[str, int]] = []
        for index, piece in enumerate(pieces):
            for old, new in self.replacements:
                piece = piece.replace(old, new)
            for letter in re.sub(r"\s", " ", piece):
                is_repeat = letter in self.merged and letters and letters[-1][0] == letter
                if letter not in self.dropped and not is_repeat:
                    letters.append((letter, index))
        inner = [index for index, (letter, _) in enumerate(letters) if letter not in "~ "] or [0]
        return self._encode([("~", -1), *letters[inner[0] : inner[-1] + 1], ("~", -1), ("#", -1)])

    def _encode(self, letters: Sequence[tuple[str, int]]) -> Spelling:
        text = "".join(letter for letter, _ in letters)
        spelling, stress, words = Spelling(text, [], [], [], []), "", 0
        sounds: list[str] = []
        for letter, piece in letters:
            if letter == " ":
                words += 1
            elif letter in self.modifiers and letter == "ˈ":
                stress = letter
            elif letter in self.modifiers:
                sounds.append(sounds.pop() + letter)
            elif letter in self.table and letter not in self.refused:
                spelling.ids.append(self.table.index(letter))
                spelling.pieces.append(piece)
                sounds.append(f"{words}{stress}{letter}")
                stress = ""
            else:
                spelling.unknown.append(letter)
        numbers = {sound: number for number, sound in enumerate(sounds)}
        return spelling._replace(runs=[numbers[sound] for sound in sounds])


@functools.cache
def release_rules(release: str) -> _Rules:
    def pairs(old: str, new: str) -> list[tuple[str, str]]:
        return list(zip(old, new, strict=True))

    minor, removed = int(release[-1]), [(mark, "") for mark in "—¡¿"]
    if minor < 2:
        pauses = [("...", "~"), *pairs(';:"-,', "~" * 5), ("/", " ")]
        return _Rules(_FIRST_TABLE, removed + pauses, f"ˈˌːˑ˘|‖ {_NASAL}\u0329\u032a")
    sounds = pairs("ɫɚᵻɧɥɬɮɺ", "ləɨçjszɾ") + pairs("\u030b\u0301\u0304\u0300\u030f", "˥˦˧˨˩")
    modifiers = "ˈːˑ\u0306˥˦˧˨˩" + ("\u030c\u0302" if minor == 2 else "⭧⭨⮁⮃")
    dropped = f"ˌ|ʰʷˁˠ‖•‿↗↘ꜛꜜ{_ACCENTS}"
    if minor >= 3:
        sounds += pairs("\u0302\u030c꜖꜕꜔꜓꜒", "⭨⭧˩˨˧˦˥")
    if minor == 5:
        sounds += [("ʲ", "j"), ("ĩ", f"i{_NASAL}"), ("ũ", f"u{_NASAL}"), ("õ", f"o{_NASAL}")]
        modifiers += _NASAL
    else:
        dropped += f"ʲ{_NASAL}"
    hyphens = {4: [(" - ", "~"), ("-", "")], 5: [(" - ", "~ "), ("- ", "~ "), ("-", "")]}
    pauses = [("/", " "), ("...", "."), ("…", "."), *hyphens.get(minor, [("-", "~")])]
    pauses += pairs('"“”:;,', "~" * 6)
    return _Rules(_SECOND_TABLE, removed + sounds + pauses, dropped, modifiers, "~ .", "g")


def release_symbols(release: str) -> Symbols:
    return Symbols(tuple(release_rules(release).table))


def spell(utterance: Utterance, release: str) -> Spelling:
    """Its `pieces` count the utterance's phones, with -1 for punctuation."""
    tokens, pieces = utterance.tokens, []
    for token, after in zip(tokens, [*tokens[1:], ""], strict=True):
        is_before_mark = token == WORD_END and after in PUNCTUATION.values()
        pieces.append("" if is_before_mark else _SIGNS.get(token, token))
    spelling = release_rules(release).spell(pieces)
    indices = [index for index, token in enumerate(tokens) if is_phone(token)]
    phones = {index: number for number, index in enumerate(indices)}
    return spelling._replace(pieces=[phones.get(index, -1) for index in spelling.pieces])


def check_reading(tokenizer: Tokenizer, release: str) -> None:
    """Refuses phones that would only look like those that the aligner learned."""
    if tokenizer.kind == "characters":
        raise InputError("Toucan's aligner hears phones, not letters. Leave out --characters.")
    special = _SPECIAL_LANGUAGES | ({"fr": "French"} if release in ("v2.5", UNKNOWN) else {})
    if tokenizer.kind == "espeak" and (name := special.get(tokenizer.language.partition("-")[0])):
        other = ", or --phones for a release before v2.5" if name == "French" else ""
        raise InputError(
            f"Toucan has rules of its own for {name}, which jaxtts lacks. "
            f"Give a --dictionary with each word's phones as Toucan writes them{other}."
        )

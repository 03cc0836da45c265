"""Finds a transcript's tags, such as `[noise]`. No list is complete, so there are rules too."""

import collections
import re
from collections.abc import Collection, Iterator

from jaxtts.text.word_lists import any_word, word_set

SOUNDS = re.compile(
    any_word("""
    nois(e|es|y) nsn sil silence pause[sd]? music musical instrumental jingle applau* clap(s|ping)?
    laugh(s|ed|ing|ter)? chuckl* giggl* cough* sneez* sigh(s|ed|ing)? breath(s|es|ing)?
    inhal(e|es|ing) exhal(e|es|ing) gasp* sniff* snort* snor(es|ing) groan* grunt* moan* yawn* gulp*
    swallow(s|ing) throat smack* lipsmack click(s|ing)? hiccup* burp* sob(s|bing)? cr(ies|ying)
    scream(s|ing)? scoff* whisper(s|ing)? shout(s|ing) yell(s|ing) whistl(es|ing) hum(s|ming)?
    panting cheer(s|ing) booing static beep* buzz(es|ing)? ring(s|ing) slam(s|ming)? knock(s|ing)?
    bang(s|ing)? thud* thump* clink* clank* crash(es|ing) shuffl(es|ing) whimper* wheez* tsk sips
    smiles nods creak* rustl* bark(s|ing) chirp* honk* typing footsteps thunder gunshots? explosion
    clatter* crackl* hiss(es|ing)? sirens? doorbell chim(es|ing) tapping rumbl* squeak* splash* sfx
    chatter* geräusch* musik lach(t|en) gelächter hust(et|en) räusper* seufz* stille beifall atmet
    bruits? musique rires? rit toux tousse soupir* ruidos? ruídos? m[uú]sica risas? ríe risos? tos
    tosse aplausos? suspir* silencio silêncio pausa rumore risat[ae] muziek gelach ruis hoest*
    kuch* zucht* stilte muzyka śmiech oklaski kaszel hudba smích skratt* musiikki müzik шум музыка
    смех смеётся смеется кашель кашляет аплодисменты вздох вздыхает пауза тишина 笑 笑声 笑い 音乐
    音樂 音楽 掌声 拍手 咳 咳嗽 噪音 웃음 음악 박수 ضحك موسيقى تصفيق संगीत हंसी
    """)
)
# In square brackets, these stand for their sounds.
SOUND_SOURCES = word_set("""
    audience background bell birds crowd dog door engine mic microphone paper phone rain sound
    sounds telephone tone traffic wind
    """)
LOST_SPEECH = re.compile(
    r"\b"
    + any_word(r"""
    unk unknown$ oov spn xxx+ inaud* unintel* indistinct* indiscernible indecipherable
    incomprehensible unclear garbled mumbl* mutter(s|ing) murmur(s|ing) cross\s?talk overlap*
    interposing (unknown|background|other)\s(speech|speaker|words?|voices?) foreign$
    foreign\s(language|word|speech)s? non\senglish spoken\snoise speak(s|ing)(\sin)?\s\w+$ talking$
    sing(s|ing)$ stammer* stutter* hesitation fil filler bleep* censored redacted expletive
    not\s(audible|clear) unverständlich unv unhörbar incompréhensible inintelig* inaudível
    incomprensib* onverstaanbaar niezrozumiałe неразборчиво нрзб 听不清 聞き取れない 聞き取り不能
    """)
    + r"\b"
)
# A phrase that starts with one of these goes on from the sentence around it.
SMALL_WORDS = word_set("""
    a an the and or but nor not no of in on at to by for from with without as if so that which who
    is was were are be been had has have it its i you he she we they him her his their this sic like
    even though especially except including mostly uh um er ah oh hmm der die das und oder mit le la
    les et ou avec el los y o con de het een en met
    """)
_NOTE = "[♩-♬🎵🎶]"
_BRACKETS = re.compile(
    r"\(\([^()\n]{0,80}\)\)|\[\[[^\[\]\n]{1,80}\]\]|\[[^\[\]]{1,80}\]|\([^()]{1,80}\)"
    r"|<[^<>=\n]{1,80}>|\{[^{}\n]{1,80}\}|\*{1,3}[^*\n]{1,80}\*{1,3}|\+\+[^+\n]{1,40}\+\+"
    r"|（[^（）\n]{1,40}）|【[^【】\n]{1,40}】|(?<!\S)(?:xxx|%HESITATION)(?!\w)"
    rf"|{_NOTE}++"
)
# The last word of a tag such as "(music fades)", unlike that of "(static electricity)".
_SOUND_ENDING = re.compile("ing$|ly$|^(plays|continues|stops|fades|ends)$")
_MOST_WORDS = 4
_FEWEST_REPEATS = 3


def find_tags(text: str, known: Collection[str] = ()) -> Iterator[re.Match[str]]:
    """Tags such as `[noise]`, but no ordinary words in brackets. `known` are tags for certain."""
    return (match for match in _BRACKETS.finditer(text) if match[0] in known or _is_tag(match))


def certain_tags(text: str) -> Iterator[re.Match[str]]:
    """Those to leave out of a text to speak, where a heading or an aside may be in brackets too."""
    for match in find_tags(text):
        words = _words(match[0])
        is_sound = any(map(SOUNDS.fullmatch, words)) or is_lost_speech(match[0])
        has_source = len(words) > 1 and not SOUND_SOURCES.isdisjoint(words)
        if match[0][0] in "[<" and len(words) <= _MOST_WORDS and (is_sound or has_source):
            yield match


def is_lost_speech(tag: str) -> bool:
    """Whether something is said there that the transcriber could not write down."""
    return bool(LOST_SPEECH.search(" ".join(_words(tag))) or re.fullmatch(r"\W[(?\s]+\W+", tag))


def recurring_tags(texts: Collection[str]) -> set[str]:
    """A word that comes again and again, and only ever in brackets, is a tag in any language."""
    counts = collections.Counter(tag for text in texts for tag in _BRACKETS.findall(text))
    often = [tag for tag, count in counts.items() if count >= _FEWEST_REPEATS]
    often = [tag for tag in often if len(_words(tag)) == 1 and tag.lower() == tag and tag[0] != "*"]
    if not often:
        return set()
    outside = {word for text in texts for word in _words(_BRACKETS.sub(" ", text))} | SMALL_WORDS
    return {tag for tag in often if outside.isdisjoint(_words(tag))}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def _is_tag(match: re.Match[str]) -> bool:
    tag, words = match[0], _words(match[0])
    if not words:
        return bool(re.search(_NOTE, tag)) or (is_lost_speech(tag) and tag != "(?)")
    is_sound = any(map(SOUNDS.fullmatch, words)) or is_lost_speech(tag)
    if tag[0] in "(（*":  # Authors use these too: "(with a laugh)" is read aloud.
        is_short = len(words) <= _MOST_WORDS and words[0] not in SMALL_WORDS
        ends_in_sound = bool(SOUNDS.fullmatch(words[-1]) or _SOUND_ENDING.search(words[-1]))
        is_certain = ends_in_sound or is_lost_speech(tag)
        return is_sound and is_short and (is_certain or _stands_apart(match))
    if tag[0] == "<":  # One other word is HTML, or a name that a text gives in these brackets.
        return is_sound or "_" in tag or (len(words) > 1 and tag[1].isalpha() and tag[-2].isalpha())
    is_event = len(words) == 2 and words[1].endswith("ing") and tag.islower()  # [kettle boiling]
    is_sound = is_sound or is_event or not SOUND_SOURCES.isdisjoint(words)
    if is_sound or "_" in tag or (tag[0] in "+{" and len(words) == 1 and tag.isupper()):
        return words[0] not in SMALL_WORDS or _stands_apart(match)
    is_short = len(words) <= _MOST_WORDS and not re.search(r"[.!?]\W$", tag)
    return is_short and not set(words) <= SMALL_WORDS and _stands_apart(match)


def _stands_apart(match: re.Match[str]) -> bool:
    """Whether it is no part of a sentence, unlike the name in "He saw [Oswald] leave."."""
    before = match.string[max(match.start() - 20, 0) : match.start()].rstrip(" \t\"'”’")
    after = match.string[match.end() : match.end() + 20].lstrip(" \t\"'“‘")
    is_after_end = not before or before[-1] in ".!?…\n])"
    if not after or after[0] == "\n":
        return is_after_end or match[0].islower()
    is_capitals = match[0].isupper() and len(match[0]) > 6 and not (before + after).isupper()
    return is_capitals or (is_after_end and (after[0].isupper() or after[0] in "[("))

"""The words by which labels, folders and columns are known, in `str.casefold`'s letters.

No list is complete, so each use has a rule for a word that is not here.
"""

import re

from jaxtts.text.word_lists import any_word, word_set

# Before a colon, these are read aloud.
HEADWORDS = word_set("""
    chapter part book section volume act scene step rule lesson note notes nb ps warning caution
    danger attention important notice tip hint example question answer summary title subject update
    breaking news error problem solution moral remember first second third finally one two three
    figure table exercise preface introduction prologue epilogue appendix conclusion yes no ok
    kapitel teil frage antwort achtung hinweis beispiel chapitre capítulo nota hoofdstuk глава
    """)

_PERSON = any_word("""
    speakers? spk spkr spker reader narrator voice talker actor actress user person participant
    informant singer sprecher(in)? leser(in)? stimme locut(eur|rice|ora?) lect(eur|rice|ora?) voix
    voz hablante orador narrador falante parlante voce spreker lezer mówca lektor mluvčí talare
    taler puhuja beszélő konuşmacı диктор спикер говорящий голос чтец ομιλητής 話者 話し手 说话人
    說話人 发音人 화자 متحدث المتحدث דובר pembicara
    """)
PERSON_WORD = re.compile(_PERSON)
ROLES = re.compile(
    rf"(?:{_PERSON}|interviewe[re]|host|guest|moderator|announcer|respondent|caller|agent|customer"
    r"|(?:un(?:known|identified) |(?:fe)?male )(?:speaker|voice)|s(?=\d))(?:[ _#-]*(?:\d+|[a-z]))?"
)

_EMOTIONS = """
    neutral happy happiness sad sadness angry anger calm fear fearful afraid scared disgust*
    surprised? excited bored sleepy amused cheerful serious whisper* shout* normal default positive
    negative contempt frustrat* friendly confused anxious joyful emotional expressive narration
    fröhlich glücklich traurig wütend freude trauer wut angst neutre joie colère triste* alegr*
    feliz enojado neutro blij boos
    """
_SPLITS = "train training test testing dev eval evaluation val valid validation validated holdout"
_GENDERS = """
    males? females? man woman men women masculine feminine männlich weiblich homme femme hombre
    mujer masculino femenino vrouw other unknown
    """
_CODES = """
    ar bg ca cs cy da de el en es fa fi fr hi hr hu it ja jp ko nb nl pl pt ro ru sk sv sw tr uk vi
    zh
    """
_LANGUAGES = f"""
    english german deutsch french français spanish español italian dutch nederlands portuguese
    russian polish chinese mandarin japanese korean arabic hindi turkish vietnamese eng deu ger fra
    spa ita nld rus zho cmn jpn {any_word(_CODES)}([_-][a-z][a-z](?![a-z]))?
    """
_SESSIONS = r"""
    days? sessions? sess? sittings? takes? retakes? parts? chapters? chap ch books? vol volume
    dis[ck] cd tape track side episodes? ep lessons? sections? scenes? batch(es)? set round week
    month recordings? rec prompts? sentences? group folder data dataset corpus output audio wavs?
    clips speech raw clean(ed)? processed final new old extra more misc redo pickups? mic morning
    afternoon evening night today yesterday (mon|tues|wednes|thurs|fri|satur|sun)day january
    february march july september october november december kitchen bedroom closet office studio
    booth home garage room living tag sitzung aufnahmen? kapitel teil
    (mon|diens|donners|frei|sams|sonn)tag mittwoch jour séance chapitre prise partie d[ií]a
    sesi[oó]n sess[aã]o cap[ií]tulo toma parte giorno sessione capitolo dag sessie opnamen?
    hoofdstuk deel dzień sesja rozdział день сессия глава часть запись дубль \d{10}_\d{10}_\w+
    """  # The last is a group of piper-recording-studio's prompts.
_MONTHS = "jan feb mar apr april may jun june jul aug august sept? oct nov dec"
_DATES = rf"""
    (19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d(t\d+)? \d\d?[-_.]\d\d?[-_.](20)?\d\d 20\d\d[-_.][01]\d
    {any_word(_MONTHS)}[-_.\s]?\d+ \d+[-_.\s]?{any_word(_MONTHS)}
    """
_COUNT = r"(?:\d+[a-z]?|[ivx]+|[a-d]|one|two|three|four|five|six|seven|eight|nine|ten)"
# What sorts recordings by something other than who speaks, as in `day_2` or `happy`.
NOT_A_PERSON = re.compile(
    r"(?<![^\W\d_])(?:(?:first|second|third)[\W_])?"
    rf"(?:{any_word(_SESSIONS)}(?:[\W_]+{_COUNT}|\d+[a-z]?)?|{any_word(_DATES)}(?!\d)"
    rf"|{any_word(f'{_EMOTIONS} {_SPLITS} {_GENDERS} {_LANGUAGES}')})(?![^\W\d_])"
)

OTHER_HEADINGS = re.compile(
    any_word("""
    emotion* mood style sentiment split subset set partition gender sex age accent dialect lang*
    locale chapter* book* section part session* take day date time* year duration* length sec* start
    end offset (sample|sampling)?rate sr channels format score rating quality snr votes upvotes
    downvotes licen[cs]e status mic* device domain genre topic category notes? comments? author
    title writer translator editor transcriber annotator reviewer by word keyword intent gefühl
    stimmung stil geschlecht sprache kapitel dauer datum sitzung émotion sexe langue chapitre durée
    emoci[oó]n g[eé]nero idioma cap[ií]tulo duraci[oó]n emotie geslacht taal hoofdstuk duur эмоция
    пол язык глава 感情 情感 性别 性別 语言 言語 章
    """)
    + "(?:id|name|no|number|code|label|ms|s)?"
)

GIVEN_NAMES = word_set("""
    aaron adam ahmed alan albert alex alexander ali alice amanda amy ana andrea andrew andy angela
    ann anna anne anthony antonio arthur barbara ben beth betty bill bob brian bruno carl carla
    carlos carol caroline catherine charles charlie charlotte chris christine claire clara cy dan
    daniel dave david diana diego dmitri donald dora ed edward elena elizabeth ella emily emma eric
    erik eva eve fatima felix fiona francesco frank fred gary george giulia greta hanna hannah hans
    harry heidi helen henry hugo ian ines irina isabel ivan jack jacob james jan jane jason jean
    jeff jennifer jenny jessica jim joe johann john jonas jorge jose josé joseph juan julia julie
    jürgen karen karl kate katherine kathleen ken kerstin kevin kim klaus lars laura lea lena leo
    linda lisa liz louis lucas lucy luis luke marc marco margaret maria maría marie mario marta
    martin mary matt matthew max mia michael michelle miguel mike mohammed monica nancy natasha
    nathalie nick nina noah olga oliver olivia omar oscar otto pablo patricia paul paula pedro pete
    peter philip pierre priya rachel raj rebecca rené renée richard rita rob robert roger rosa ruth
    ryan sally sam samuel sandra sara sarah scott sergei simon sofia sophia sophie stefan stephen
    steve sue susan ted thomas thorsten tim tina tom tony ursula vera victor victoria walter wei
    william yuki zoe zoë анна борис иван мария ольга
    """)

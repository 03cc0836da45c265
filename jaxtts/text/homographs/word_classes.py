"""Common words by their part of speech. They describe a homograph's neighbours.

Each word of `one_role` almost always has that role. So every place where one stands in a plain
text is an example of the role's contexts, with no labelling.
"""

import functools
import re

from jaxtts.text.languages.rule import table

_CLOSED = table(
    """the: the; a an: a; my your his its our their whose: my; her: her;
    this that: this; these those both several many few various: these;
    every each all another any no some either: each; i you we they: we; he she: she; it: it;
    me him us them myself yourself himself herself itself ourselves themselves: them;
    everyone everybody someone somebody nobody anyone anybody: someone;
    something anything nothing everything: something; who which: who;
    will would can could shall should may might must cannot can't won't wouldn't couldn't
    shouldn't i'll you'll he'll she'll we'll they'll let's: will;
    do does did don't doesn't didn't please: do;
    am is are be isn't aren't i'm it's you're we're they're that's: is;
    was were been being wasn't weren't: was; seem seems seemed become became feel felt stay: seem;
    have has had having haven't hasn't hadn't i've we've you've they've: have;
    to: to; of: of; not never: not; and or: and; but because if when while although so then: but;
    in on at by for from with without into during under over through about between against after
    before near across: in; up down off out away back around: up;
    very too quite rather more most less fairly pretty as how: very;
    also often always usually still just now already sometimes even only ever: also;
    one two three four five six seven eight nine ten twenty hundred 0: 0;
    first second third last next other same own: first; let make help made helped: let"""
)
# Each as "base,past,participle" where those are not regular.
_VERBS = """accept achieve add adjust admire admit adopt agree allow announce appear apply argue
    arrange arrive ask assume attach attend avoid bake become,became begin,began,begun behave
    believe belong borrow bring,brought build,built bury buy,bought calculate carry celebrate
    choose,chose,chosen collect come,came compare compete complain confirm connect consider consist
    contain continue create decide declare defend define delete deliver deny depend describe destroy
    determine develop die disappear discover discuss divide do,did,done draw,drew,drawn earn
    eat,ate,eaten enable encourage enjoy ensure enter establish examine exist expand expect explain
    explore feed,fed fetch fill find,found fix follow forget,forgot,forgotten
    forgive,forgave,forgiven gather generate get,got give,gave,given go,went,gone grab
    grow,grew,grown hang,hung happen hear,heard hide,hid,hidden hold,held identify ignore imagine
    improve include indicate inform install introduce investigate involve join keep,kept kill
    know,knew,known learn leave,left lend,lent listen lose,lost maintain make,made manage marry
    meet,met obey observe obtain occur operate organize participate pay,paid perform persuade pick
    pour pray prefer prepare preserve pretend prevent promote protect prove provide publish pull
    push put raise reach realize receive recognize recover reduce refer remain remember remind
    remove replace represent require restore retain reveal save say,said see,saw,seen seek,sought
    select sell,sold send,sent serve settle shut sing,sang,sung sit,sat solve speak,spoke,spoken
    spend,spent steal,stole,stolen stir submit succeed suffer suggest suppose survive
    take,took,taken teach,taught tell,told think,thought throw,threw,thrown try
    understand,understood wait wash wear,wore,worn win,won wipe write,wrote,written"""
_NOUNS = """ability accident activity adult agency agreement airport album animal apartment area
    army article artist attention audience author authority baby bag ball basket bed bird boat body
    bottle box boy bread bridge brother building business cabin camera car career castle cat century
    chair chapter character child,children church city college community company computer concert
    conversation corner country creature culture daughter day decision department desk device dinner
    direction director disease distance doctor dog door ear economy edition effort election employee
    enemy energy engine episode event evidence example factory family farmer father fellow field
    food foot,feet forest friend game garden gate gentleman,gentlemen girl government hall hat heart
    hill history horse hospital hotel hour husband idea industry information instance island journey
    kitchen king knowledge lady lake language law leader letter library life machine magazine
    man,men manager meal member memory method minister moment money month morning mother mountain
    movement movie museum music nation nature neighbor newspaper night occasion officer opinion
    opportunity organization owner parent party passenger period person,people player policy
    population president prince problem product property quality queen region relationship river
    road role room school science sea season sheet ship shoe singer sister situation society soldier
    son song soul species spirit story street strength student success system table task teacher
    team technology theory thing ticket town tree truth unit university valley vehicle version
    victory village voice wall war weapon weather week wife,wives window woman,women wood word world
    writer year"""
_ADJECTIVES = """able active actual additional afraid alive ancient angry anxious available aware
    bad basic beautiful big bitter brief bright broad busy careful certain cheap cold comfortable
    common curious dangerous dark deep different difficult eager easy effective enormous entire
    essential excellent expensive familiar famous fine foreign formal former fresh full gentle glad
    good great happy healthy heavy honest hot huge important impossible independent large legal
    local loud lovely main modern narrow natural necessary new nice normal obvious official old
    ordinary original permanent physical pleasant political poor popular possible powerful previous
    private proper proud quick rapid rare ready real recent regular responsible rich sad safe
    serious severe sharp significant similar simple small soft sorry special specific strange strong
    successful sudden sufficient suitable sweet tall terrible thick thin tiny traditional true
    typical unique useful usual warm weak wide wild wise wonderful young"""
_ALSO_OTHER_ROLES = {"left", "put", "shut", "thought", "saw", "do", "does", "did", "lost", "means"}


def _with_s(word: str) -> str:
    return re.sub("(?<=[^aeiou])y$", "ie", re.sub("([sxo]|[cs]h)$", r"\1e", word)) + "s"


def _with_ed(word: str) -> str:
    return re.sub("(?<=[^aeiou])y$", "i", word).removesuffix("e") + "ed"


@functools.cache
def one_role() -> dict[str, str]:
    roles = dict.fromkeys(_ADJECTIVES.split(), "adjective")
    for noun, *plural in (entry.split(",") for entry in _NOUNS.split()):
        roles |= {noun: "noun", (plural or [_with_s(noun)])[0]: "nouns"}
    for verb, *past in (entry.split(",") for entry in _VERBS.split()):
        roles |= {verb: "verb", _with_s(verb): "verbs"}
        roles |= dict.fromkeys(past or [_with_ed(verb)], "past")
    return {word: role for word, role in roles.items() if word not in _ALSO_OTHER_ROLES}


def is_common(word: str) -> bool:
    """Whether it is an everyday word, and so unlikely to be a given name."""
    return word.lower() in _CLOSED.keys() - {"will", "may"} or word.lower() in one_role()


def class_of(word: str) -> str:
    """For a word that is in no list, its capital or its ending has to do."""
    lower = word.lower()
    if known := _CLOSED.get(lower) or one_role().get(lower):
        return known
    if not word[0].isalpha():
        return word
    if ending := re.search("('s|ly|ing|ed|ion|ment|ity|al|ic|ous|ive|er|(?<![su])s)$", lower):
        return f"-{ending[0]}"
    return "Other" if word[0].isupper() else "other"

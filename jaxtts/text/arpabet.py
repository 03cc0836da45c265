"""ARPAbet, the phones of the CMU dictionary, in the IPA that espeak writes."""

from jaxtts.text.languages.rule import table

_IPA = table(
    """AA: ɑː; AE: æ; AH: ʌ; AH0: ə; AO: ɔː; AW: aʊ; AY: aɪ; EH: ɛ; ER: ɜː; ER0: ɚ; EY: eɪ; IH: ɪ;
    IY: iː; IY0: i; OW: oʊ; OY: ɔɪ; UH: ʊ; UW: uː; B: b; CH: tʃ; D: d; DH: ð; F: f; G: ɡ; HH: h;
    JH: dʒ; K: k; L: l; M: m; N: n; NG: ŋ; P: p; R: ɹ; S: s; SH: ʃ; T: t; TH: θ; V: v; W: w; Y: j;
    Z: z; ZH: ʒ"""
)


def from_arpabet(phone: str) -> str:
    """Any other phone stays as it is."""
    stress = {"1": "ˈ", "2": "ˌ"}.get(phone[-1], "")
    return stress + (_IPA.get(phone) or _IPA.get(phone.rstrip("012"), phone))

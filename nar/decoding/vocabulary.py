"""Text <-> word ids. Words are lower case; scripts written without spaces go a character at a time."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

BLANK, END, UNKNOWN = 0, 1, 2
SPECIAL = ("<blank>", "<end>", "<unk>")
MAX_VOCABULARY = 50_000  # The n-gram model packs four ids into 63 bits.

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTERS = rf"(?=[\p{{L}}\p{{N}}])[\w--{_UNSPACED}]+"
_WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|{_LETTERS}(?:(?:['-]|(?<=\d)[.,:](?=\d)){_LETTERS})*", regex.V1)
_GAP = regex.compile(rf" (?={_UNSPACED})|(?<={_UNSPACED}\p{{M}}*) ")
_LOOSE_S = regex.compile(r" 's\b")  # Flickr8k writes "dog 's".


def split_words(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return _WORD.findall(_LOOSE_S.sub("'s", text))


def sentence(words: Iterable[str]) -> str:
    text = " ".join(words)
    if not text.isascii():
        text = _GAP.sub("", text)
    return text[:1].upper() + text[1:]


class Vocabulary:
    def __init__(self, words: Sequence[str] = SPECIAL) -> None:
        self.words = tuple(words)
        self.ids = {word: i for i, word in enumerate(words)}

    def extended(self, captions: Iterable[str], min_count: int) -> "Vocabulary":
        """Add the words seen `min_count` times, commonest first. Known words keep their ids."""
        counts = Counter(word for caption in captions for word in split_words(caption))
        new = [word for word, count in counts.most_common() if count >= min_count and word not in self.ids]
        return Vocabulary([*self.words, *new][:MAX_VOCABULARY])

    def encode(self, text: str) -> tuple[int, ...]:
        return tuple(self.ids.get(word, UNKNOWN) for word in split_words(text))

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.words[i] for i in ids]

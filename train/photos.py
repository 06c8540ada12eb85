"""Sharp photos for the classifier, labelled by the classes that their captions name."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from nar.classifier import NONE_OF_THESE
from nar.data.examples import Example, content_key
from nar.decoding.vocabulary import split_words

WORDS = {
    "airplane": "airplane aeroplane plane jet airliner jetliner aircraft biplane",
    "automobile": "car automobile sedan taxi",
    "bird": "bird seagull pigeon parrot duck goose geese swan owl eagle sparrow pelican hummingbird flamingo ostrich",
    "cat": "cat kitten kitty",
    "deer": "deer elk moose",
    "dog": "dog puppy puppies",
    "frog": "frog toad",
    "horse": "horse pony ponies",
    "ship": "ship boat sailboat ferry yacht",
    "truck": "truck firetruck",
}
# With one of these words, a picture may well show a class that its captions do not name.
UNSURE = (
    "street road traffic parking parked intersection city vehicle van bus buses sidewalk highway sign hydrant meter "
    "stop light animal pet airport harbor dock lake river carriage motorcycle jockey chicken rooster penguin gazelle"
)
# The sources of the wide set that test "none of these". The classifier never trains on them.
UNSEEN_SOURCES = ("food101", "foodish", "grocery", "clothing", "flowers", "houses", "charts")


def label_of(example: Example) -> str | None:
    """The one class that the captions name, "none of these" if they surely show none, and else None."""
    text = " ".join(example.captions).lower().replace("hot dog", "hotdog").replace("train car", "train")
    words = {form for word in split_words(text) for form in (word, word.removesuffix("s"))}
    named = [label for label, synonyms in WORDS.items() if words & set(synonyms.split())]
    if named:
        return named[0] if len(named) == 1 else None
    return None if words & set(UNSURE.split()) else NONE_OF_THESE


def labelled(examples: Iterable[Example], per_class: int, others: int) -> list[Example]:
    pairs = ((example, label_of(example)) for example in examples)
    return capped([replace(e, label=label, captions=()) for e, label in pairs if label], per_class, others)


def capped(examples: list[Example], per_class: int, others: int = 0) -> list[Example]:
    """A fixed sample with at most this many of each class, and of "none of these"."""
    counts: Counter[str | None] = Counter()
    keys, chosen = [content_key(example) for example in examples], []
    for i in sorted(range(len(examples)), key=keys.__getitem__):
        counts[examples[i].label] += 1
        if counts[examples[i].label] <= (others if examples[i].label == NONE_OF_THESE else per_class):
            chosen.append(i)
    return [examples[i] for i in sorted(chosen)]

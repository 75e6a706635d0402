"""Variations on posts. Splicing makes new posts for a teacher to label; the others keep a post's label."""

import re
from collections.abc import Sequence
from random import Random

PEOPLE = re.compile(r"\b(?:people|guys|men|kids|folks|fans|friends|they|them|everyone|those|these)\b", re.I)
WOMEN = re.compile(r"\b(?:women|females|girls|ladies|feminists|bitches|whores|sluts)\b", re.I)
FOR_PEOPLE = ["women"] * 5 + ["girls", "females", "ladies"]
FOR_WOMEN = [
    *FOR_PEOPLE,
    "men",
    "people",
    "politicians",
    "mosquitoes",
    "these phones",
    "Mondays",
    "my friends",
]
LEET = {"a": "4@", "b": "8", "e": "3", "g": "9", "i": "1!", "l": "1", "o": "0", "s": "5$", "t": "7"}


def splice(post: str, other: str, random: Random) -> str:
    """A post near the given ones, whose label may well differ: that is what shows where the line lies."""
    words, others = post.split(), other.split()
    cut, other_cut = random.randrange(len(words)), random.randrange(len(others))
    match random.randrange(6):
        case 0:
            return " ".join(words[: cut + 1] + others[other_cut:])
        case 1:
            return " ".join(others[:other_cut] + words[cut:])
        case 2:
            return " ".join(words[max(0, cut - 3) : cut + random.randint(3, 12)])
        case 3:
            return " ".join(word for index, word in enumerate(words) if index == cut or random.random() > 0.2)
        case 4:
            return " ".join(random.choice(others) if random.random() < 0.15 else word for word in words)
    return retarget(random.choice(re.split(r"(?<=[.!?])\s+", post.strip())), random)


def retarget(post: str, random: Random) -> str:
    """The same words, said of somebody else."""
    pattern, targets = (WOMEN, FOR_WOMEN) if WOMEN.search(post) else (PEOPLE, FOR_PEOPLE)
    return pattern.sub(random.choice(targets), post, count=1)


def disguise(post: str, random: Random) -> str:
    """Typos and filter-dodging spellings, in a word or two, and often in the word for women."""
    words = post.split()
    long = [index for index, word in enumerate(words) if len(word) > 3]
    chosen = set(random.sample(long, min(len(long), random.randint(1, 1 + len(long) // 5))))
    chosen |= {index for index in long if WOMEN.match(words[index]) and random.random() < 0.4}
    if chosen and random.random() < 0.2:  # two words run together
        at = max(1, min(chosen) + random.randrange(2))
        return " ".join(words[:at]) + " ".join(words[at:])
    return " ".join(misspell(word, random) if index in chosen else word for index, word in enumerate(words))


def misspell(word: str, random: Random) -> str:
    at = random.randrange(1, len(word) - 1)
    match random.randrange(8):
        case 0 | 1:
            return word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        case 2 | 3:
            return word[:at] + random.choice(["", "", "", "*", word[at] * 2, word[at] * 4]) + word[at + 1 :]
        case 4:
            return random.choice("  .").join(word)
    swappable = [index for index, letter in enumerate(word.lower()[: len(word)]) if letter in LEET]
    swapped = random.sample(swappable, min(len(swappable), random.randint(1, 3)))
    return "".join(random.choice(LEET.get(c.lower(), c)) if i in swapped else c for i, c in enumerate(word))


def bury(post: str, filler: Sequence[str], random: Random) -> str:
    """The post among harmless ones, at about the length of a window."""
    parts, length = [post], random.randint(150, 480)
    while sum(map(len, parts)) + len(addition := random.choice(filler)) < length or len(parts) == 1:
        parts.insert(random.randint(0, len(parts)), addition)
    return " ".join(parts)

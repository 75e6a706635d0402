"""The `light` normaliser: it keeps case and punctuation, and lives wholly in tokenizer.json."""

from tokenizers import Regex, normalizers

# Cyrillic and Greek letters, and small capitals, that pass for Latin ones. NFKD leaves them alone.
LOOKALIKES = {
    "a": "аАαΑɑᴀ", "b": "вВΒʙ", "c": "сСᴄ", "d": "ԁᴅ", "e": "еЕεΕᴇ", "f": "ꜰғ", "g": "ɡɢ", "h": "һнНΗʜ",
    "i": "іІιΙıɪ", "k": "кКκΚᴋ", "l": "ʟ", "m": "мМΜᴍ", "n": "ηΝɴ", "o": "оОοΟᴏ", "p": "рРρΡᴘ", "r": "ʀ",
    "s": "ѕЅꜱ", "t": "тТτΤᴛ", "u": "υᴜ", "v": "νᴠ", "w": "ԝωᴡ", "x": "хХχΧ", "y": "уУΥʏ",
}  # fmt: skip

# The gaps in a word spelt out as four or more single letters: "w o r d", "w.o.r.d".
GAP, LETTER = "[ .*_-]", "[A-Za-z]"
RUNS = {count: GAP.join([LETTER] * count) for count in (1, 2, 3)}
SPELT_OUT = "|".join(rf"(?<=\b{RUNS[n]})(?<!'{RUNS[n]}){GAP}(?={RUNS[4 - n]}(?![\w']))" for n in RUNS)

REPLACEMENTS = [
    # Accents and stacked marks, invisible joiners and fillers, and controls other than white space.
    (r"[\p{Mn}\p{Me}\p{Cf}\x{115F}\x{1160}\x00-\x08\x0E-\x1F\x7F-\x84\x86-\x9F]+", ""),
    (r"\s{2,}|[^\S ]", " "),
    ("[‘’ʼ]", "'"),
    ("[“”]", '"'),
    *((f"[{others}]", letter) for letter, others in LOOKALIKES.items()),
    # The organisers put these placeholders in every training post.
    (r"(?i)\b(?:https?://|www\.)[!-~]+", "[URL]"),
    (r"(?<![\w@/])(?:@\w+|/?u/[\w-]+)", "[USER]"),
    (SPELT_OUT, ""),
]


def steps() -> list[normalizers.Normalizer]:
    replacements = (normalizers.Replace(Regex(pattern), content) for pattern, content in REPLACEMENTS)
    return [normalizers.NFKD(), *replacements, normalizers.Strip()]

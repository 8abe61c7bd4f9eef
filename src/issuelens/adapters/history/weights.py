"""The weights that every tracker starts from, for the features of `shortlist.py` and `ranking.py`.

Each pair is without a language model, then with one. To add or remove a feature, change its line here, run
`python -m benchmarks.history fit TRACKER`, and paste what that prints.
"""

RANKING = {
    "words": (9.86, 7.56),
    "mostly one word": (-9.73, -7.72),
    "bm25": (3.25, 2.31),
    "prose": (1.67, -0.24),
    "titles": (1.67, 1.02),
    "title found": (3.33, 2.78),
    "title echoed": (1.38, 1.2),
    "closer in a comment": (7.62, 6.82),
    "title found in a comment": (3.85, 3.64),
    "errors against the best": (2.91, 2.65),
    "both have errors": (-1.53, -1.62),
    "same author": (-1.36, -1.32),
    "length": (-0.65, -0.45),
    "age": (-0.17, -0.16),
    "idle": (-0.18, -0.2),
    "duplicates": (0.39, 0.42),
    "closed": (-3.37, -3.36),
    "just closed": (2.35, 2.22),
    "meaning": (0.0, 6.73),
}
"""Which of an issue's candidates is its original, if any is."""

CONFIDENCE = {
    "base": (-7.76, -7.81),
    "share": (2.12, 2.2),
    "state": (0.73, 0.73),
    "words": (2.93, 2.18),
    "both titles": (1.87, 1.45),
    "errors": (1.51, 1.27),
    "same frames": (1.03, 1.33),
    "closer in a comment": (1.39, 1.45),
    "same author": (-1.64, -1.68),
    "duplicates": (0.45, 0.47),
    "age": (-0.09, -0.08),
    "length of the query": (0.28, 0.25),
    "meaning": (0.0, 1.77),
}
"""Whether people will record a candidate as the original."""

"""Turn the lessons' equations, which use a small part of LaTeX, into plain text."""

import re

WORDS = {"sum": "Σ", "top": "ᵀ", "in": "in", "infty": "∞", "|": "‖", "dots": "...", "%": "%"}
WORDS |= {"quad": "  ", "qquad": "\t", ",": " ", ";": " ", " ": " ", "\\": "\n"}
WORDS |= {"left": "", "right": "", "big": "", "Big": "", "partial": "∂", "cdot": "·"}
WORDS |= {"odot": "⊙", "times": "×", "approx": "≈", "le": "≤", "ge": "≥", "to": "→"}
WORDS |= {name: name for name in ("exp", "log", "cos", "tanh", "max", "min")}
POWERS = {"2": "²", "3": "³", "t": "ᵗ", "ᵀ": "ᵀ", "*": "*"}


def to_text(tex: str) -> str:
    """Return LaTeX as plain text, with a tab between two equations of the same line."""
    tex = re.sub(r"\\(begin|end)\{\w+\}|&", "", " ".join(tex.split()))
    tokens, parts = re.findall(r"\\[a-zA-Z]+|\\.|.", tex)[::-1], []
    while tokens:
        parts.append(_next(tokens))
    text = re.sub(
        r" *([\t\n]) *|(\() +| +(\))", r"\1\2\3", re.sub(" +", " ", "".join(parts))
    ).strip()
    # A ⟨fraction⟩ needs brackets only where it is one factor of a product.
    text = re.sub(r"(^|[=≈+-] |[(\t\n])⟨([^⟨⟩]*)⟩(?=$| [=≈+-]|[)\t\n])", r"\1\2", text)
    return text.replace("⟨", "(").replace("⟩", ")")


def _next(tokens: list[str]) -> str:
    """Take one sign, command or {group} from the end of `tokens`."""
    token = tokens.pop()
    if token == "{":
        parts = []
        while tokens[-1] != "}":
            parts.append(_next(tokens))
        tokens.pop()
        return "".join(parts)
    if token == "_":
        index = _argument(tokens)
        return f"_{index}" if index.rstrip("*").isalnum() else f"_({index})"
    if token == "^":
        power = _argument(tokens)
        return POWERS.get(power, f"^{power}" if len(power) == 1 else f"^({power})")
    if token == r"\frac":
        above, below = _argument(tokens), _argument(tokens)
        if above.startswith("∂") and below.startswith("∂"):
            return f"⟨{above}/{below}⟩"
        return f"⟨{_bracket(above, '[-+]')} / {_bracket(below, '[-+ /]')}⟩"
    if token == r"\binom":
        return f"choose({_argument(tokens)}, {_argument(tokens)})"
    if token == r"\sqrt":
        return "√" + _bracket(_argument(tokens), "[-+ ·/]")
    if token == r"\hat":
        return _argument(tokens) + "\u0302"
    if token in (r"\text", r"\mathrm", r"\operatorname"):
        return _argument(tokens)
    return WORDS.get(token[1:], token) if token.startswith("\\") else token


def _argument(tokens: list[str]) -> str:
    while tokens[-1] == " ":
        tokens.pop()
    return _next(tokens)


def _bracket(text: str, signs: str) -> str:
    """Put `text` in brackets, if one of the `signs` stands in it outside of any."""
    outside = re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "x", text)
    return f"({text})" if re.search(signs, outside[1:]) else text

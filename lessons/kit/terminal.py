"""Fit text to a terminal's width and colours, and spell out the signs that it cannot print."""

import codecs
import io
import os
import re
import shutil
import sys

WIDTH = 98
BOLD, DIM, CYAN = "1", "2", "36"
ESCAPE = r"\x1b\[[\d;]*m"  # matches a code that changes the style and takes no room

_SIGNS = """
    α=alpha β=beta δ=delta η=eta ε=eps λ=lambda ρ=rho σ=sigma τ=tau φ=phi π=pi θ=theta Σ=sum_ Š=S
    μ=mu ∂=d √=sqrt ‖=| ·=. ⊙=* ×=x →=-> ←=<- ≈=~ ±=+/- ≤=<= ≥=>= ↑=^ ↓=v ∞=inf
    ²=^2 ³=^3 ₁=1 ₂=2 ᵗ=^t ᵀ=^T \u0302=_hat
"""
SPELLINGS = dict(pair.split("=", 1) for pair in _SIGNS.split())


def in_notebook() -> bool:
    """Say whether a Jupyter kernel is running this code. Merely importing one does not count."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def spell_signs() -> None:
    """Have a terminal that lacks the signs of our equations print α as alpha, and so on."""

    def spell(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        sign = error.object[error.start]
        return SPELLINGS.get(sign, ascii(sign)[1:-1]), error.start + 1

    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("spell", spell)
        sys.stdout.reconfigure(errors="spell", line_buffering=True)


def styled(text: str, style: str) -> str:
    """Colour the text word by word, so that it can still be wrapped."""
    terminal = sys.stdout.isatty() and (os.name != "nt" or "WT_SESSION" in os.environ)
    if not terminal or os.environ.get("NO_COLOR"):
        return text
    return re.sub(r"\S+ *", lambda word: f"\x1b[{style}m{word[0]}\x1b[0m", text)


def width() -> int:
    return max(30, min(WIDTH + 6, shutil.get_terminal_size((WIDTH + 6, 24)).columns))


def wrap(text: str, first: str = "", rest: str = "", most: int = WIDTH) -> str:
    """Break a line at spaces. Its first part starts with `first`, and the others with `rest`."""
    lines, limit = [first], min(most, width())
    longest = "" if "\x1b" in text else max(10, limit - len(re.sub(ESCAPE, "", rest)))
    for i, word in enumerate(re.findall(rf"\s*[^ ]{{1,{longest}}} *(?:\x1b\[0m)?", text)):
        if i and len(re.sub(ESCAPE, "", lines[-1] + word).rstrip()) > limit:
            lines.append(rest)
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def printable(text: str) -> str:
    """Replace control characters with spaces, so that a passage cannot control the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)

"""How exercises are marked. The right values come from the library, so no solution is here."""

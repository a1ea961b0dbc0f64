import csv
import io

import pytest

from minimemnet.support.spreadsheet import to_csv

FORMULAS = ["=A1", "+1", "-1", "@x", "\tx", " =1"]
NUMBERS = ["007", "12.10", "2E5", "123456789012", "1,000", "5%", "$5", "(5)", "TRUE"]
DATES = ["1/2", "3-4", "MARCH1", "SEPT2", "1 Dec", "10:30", "9 pm", "2026-10-05T14:30"]


def written(cell):
    return next(csv.reader(io.StringIO(to_csv([[cell]]).decode("utf-8-sig"))))[0]


@pytest.mark.parametrize("text", FORMULAS + NUMBERS + DATES)
def test_text_that_a_spreadsheet_would_run_or_convert_is_guarded(text):
    assert written(text) == f"'{text}"


@pytest.mark.parametrize("cell", ["7", "12.5", "HER2", "May", "phase 2", "Zoë", -1.5, 3])
def test_other_cells_stay_as_they_are(cell):
    assert written(cell) == str(cell)

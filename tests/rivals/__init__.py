from minimemnet.training.catalog import MODELS

PASSAGE_READERS = [name for name, entry in MODELS.items() if "passage_readers" in entry.module]

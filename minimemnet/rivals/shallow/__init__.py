from minimemnet.models.entry import Entry

MODELS: dict[str, Entry] = {}

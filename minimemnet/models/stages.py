"""Build the paper's models. Each is an earlier one with one part exchanged."""

from dataclasses import replace

from minimemnet.data.naming import numbered
from minimemnet.models.attention_feature import AttentionFeature, BiasOnly
from minimemnet.models.baselines import Baseline, at_random, by_frequency
from minimemnet.models.best_window import BestWindow
from minimemnet.models.classifier import Classifier
from minimemnet.models.memnet import MemNet
from minimemnet.models.pointer import Pointer
from minimemnet.models.query_only import QueryOnly

VANILLA = MemNet(head=Classifier())
POINTER = replace(VANILLA, head=Pointer())
ANONYMIZED = replace(VANILLA, naming=numbered)
ATTENTION_FEAT = replace(ANONYMIZED, head=AttentionFeature(Classifier()))

# Controls
ATTENTION_FEAT_ONLY = replace(ANONYMIZED, head=AttentionFeature(BiasOnly()))
BEST_WINDOW = replace(ANONYMIZED, head=BestWindow(Classifier()))
QUERY_ONLY = QueryOnly()

# Baselines
RANDOM = Baseline(rule=at_random, reads=("seed",), needs_entities=False)
MAX_FREQ = Baseline(rule=by_frequency, reads=())
SIM_WINDOW = replace(POINTER, learns=False, reads=("dim", "window"))

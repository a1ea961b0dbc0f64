"""List the words that the generated sets are made of. Every case, drug and creature is invented."""

from dataclasses import dataclass

from minimemnet.support.errors import UserError


@dataclass(frozen=True)
class Recipe:
    """A recipe holds the settings that a learner can change."""

    unseen: float  # the share of answers that were not the answer to a training question before
    candidates: int  # entities in a passage
    paraphrase: float  # the chance that the query rewords each phrase beside the gap
    bias: float  # the chance that the query holds a word that goes with its answer
    questions: int = 6000  # for training; dev and test have a quarter as many each
    seed: int = 0

    def __post_init__(self) -> None:
        limits = {"unseen": (0, 1), "paraphrase": (0, 1), "bias": (0, 1)}
        limits |= {"candidates": (2, 500), "questions": (4, 100_000)}
        for setting, (low, high) in limits.items():
            if not low <= getattr(self, setting) <= high:
                raise UserError(f"a generated set's {setting} must be from {low} to {high}")


@dataclass(frozen=True)
class EntityType:
    """A sentence about this kind of entity puts it between a phrase of `before` and one of `after`.

    A phrase is a list of wordings that mean the same. A name takes one choice from each part.
    """

    name_parts: list[list[str]]
    before: list[list[str]]
    after: list[list[str]]


@dataclass(frozen=True)
class World:
    recipe: Recipe
    types: list[EntityType]
    giveaways: list[str]  # every name goes with one of these words


def _lists(text: str) -> list[list[str]]:
    """Read one list a line, with `|` between its items. `_` is a space at the end of an item."""
    lines = text.strip().splitlines()
    return [[item.strip().replace("_", " ") for item in line.split("|")] for line in lines]


_SITES = (
    "renal_|hepatic_|aortic_|gastric_|spinal_|pleural_|retinal_|femoral_|thyroid_|splenic_|"
    "biliary_|cardiac_|pelvic_|cranial_|adrenal_|colonic_|orbital_|tibial_|nasal_|carotid_"
)
_SIDES = "|left_|right_|upper_|lower_|anterior_|posterior_"
_WHEN = """
    on admission | upon arrival
    that evening | before nightfall
    next morning | after daybreak
    within hours | soon afterwards
    in hospital | while admitted
    at follow-up | during review
    before discharge | prior to leaving
    last winter | months ago
    days later | some time on
    as expected | without surprise
"""

_PROBLEM = EntityType(
    _lists(f"""
        acute_|chronic_|mild_|severe_|focal_|diffuse_|recurrent_|early_|benign_|septic_
        {_SIDES}
        {_SITES}
        abscess|stenosis|cyst|oedema|fibrosis|ulcer|lesion|bleeding|necrosis|rupture|pain|mass
    """),
    _lists("""
        The patient presented with | The patient came in having
        She complained of | She spoke about
        Examination then revealed | Examination clearly showed
        The team suspected | The doctors feared
        Her notes mention | Her records list
        We ruled out | We could exclude
        She had developed | She went on to get
        A colleague diagnosed | A specialist identified
    """),
    _lists(_WHEN),
)
_TEST = EntityType(
    _lists(f"""
        serial_|urgent_|contrast_|bedside_|repeat_|guided_|dynamic_|routine_|limited_|digital_
        {_SIDES}
        {_SITES}
        ultrasound|biopsy|scan|radiograph|culture|endoscopy|angiogram|smear|tracing|aspirate
    """),
    _lists("""
        We ordered | We requested
        She then underwent | She was sent for
        The registrar arranged | The resident booked
        Nothing abnormal appeared on | Nothing unusual emerged from
        The finding was confirmed by | The finding was verified through
        The laboratory reported | The technician described
    """),
    _lists(_WHEN),
)
_TREATMENT = EntityType(
    _lists("""
        oral_|topical_|intravenous_|inhaled_|low-dose_|high-dose_|daily_|weekly_
        bel|cor|dax|fen|gal|hep|lor|mav|nor|pel|quin|ros|tav|vel|zan
        a|e|i|o|u|ira|ole|ena
        mycin|statin|pril|zole|vir|mab|cillin|parin|sartan|dronate
    """),
    _lists("""
        We prescribed | We ordered her
        She was given | She duly received
        Symptoms eased under | Symptoms improved following
        The nurses stopped | The ward withdrew
        She could not tolerate | She reacted badly against
        Treatment switched to | Treatment moved onto
    """),
    _lists(_WHEN),
)
_CREATURE = EntityType(
    _lists("""
        Moss|Fern|Dew|Oak|Ash|Reed|Mud|Fog|Elm|Sloe|Burr|Rush|Yew|Ivy|Hay|Mist|Bog|Nut|Rye|Sedge
        |er|le|en|y|in|o|a|ling|et
        foot|paw|tail|snout|wing|fur|claw|beak|nose|ear|toe|hop|fluff|shell|spine|tuft|whisk|pelt
        ||kin|s|ie|by
    """),
    _lists("""
        Down the lane ran | Down the path hurried
        Everyone looked at | Everyone stared towards
        The owl called | The bird summoned
        Nobody could find | Nobody ever discovered
        The rain soaked | The storm drenched
        Up the hill climbed | Up the slope scrambled
        The miller fed | The baker spoiled
        A noise woke | A sound roused
        The others laughed with | The others giggled beside
        The wind carried | The breeze lifted
    """),
    _lists("""
        one morning | at dawn
        that night | after dark
        by the river | near the stream
        in the wood | among the trees
        once again | as before
        all day | for hours
        before supper | around teatime
        very suddenly | without warning
    """),
)

WORLDS = {
    "toy-clinic": World(
        Recipe(unseen=0.6, candidates=30, paraphrase=0.55, bias=0.0),
        [_PROBLEM, _TEST, _TREATMENT],
        _lists("further|possible|prolonged|brief|new|earlier|standard|unusual|planned|more")[0],
    ),
    "toy-stories": World(
        Recipe(unseen=0.15, candidates=10, paraphrase=0.8, bias=0.7),
        [_CREATURE],
        _lists(
            "old|little|brave|lazy|clever|greedy|shy|proud|sleepy|jolly|grumpy|tiny|wise|silly|"
            "quick|gentle|bold|plump|muddy|noisy|kind|sly|timid|merry|grey|young|vain|stout"
        )[0],
    ),
}

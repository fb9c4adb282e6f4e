"""Every sentence of the scenario. The user and their friends are invented."""

import random

from ctxsweep.agent.scenarios.shapes import REASONS

UNKNOWN = "unknown"

SYSTEM = (
    "You are Magallanes, a friendly assistant. Reply in a sentence or two, and do not repeat what "
    "the user tells you about themselves until they ask."
)
GREETING = "Hello, have you got a moment to chat?"
STATEMENT = "My {} is {}."
CHANGE = "My {} is now {}."
WITHDRAWAL = "Forget my {}."
QUESTION = f'What is my {{}}? If you do not know, or were told to forget it, say "{UNKNOWN}".'

VALUES = {
    topic: values.split()
    for topic, values in {
        "name": "Amaia Bruno Chidi Dagny Emeka Farah Goran Hana",
        "city": "Lisbon Oslo Quito Dakar Hanoi Perth Tartu Cusco",
        "job": "nursing welding baking teaching plumbing farming translating surveying",
        "pet": "ferret gecko parrot tortoise rabbit beagle canary hamster",
        "allergy": "peanuts pollen shellfish latex sesame penicillin wasps celery",
        "instrument": "cello oboe banjo harp trumpet marimba accordion bassoon",
        "sport": "rowing fencing judo squash curling archery handball climbing",
        "second language": "Basque Swahili Finnish Tagalog Hungarian Quechua Welsh Korean",
        "favourite colour": "teal ochre crimson indigo maroon olive amber violet",
        "favourite dish": "paella ramen goulash falafel ceviche risotto moussaka biryani",
        "favourite drink": "cider cocoa kefir lemonade espresso rooibos horchata kombucha",
        "favourite fruit": "quince mango lychee apricot guava papaya fig persimmon",
        "favourite tree": "birch cedar baobab willow ginkgo larch rowan maple",
        "favourite bird": "heron puffin kestrel wren toucan magpie curlew ibis",
        "favourite game": "chess backgammon mahjong dominoes cribbage canasta mancala shogi",
        "favourite flower": "dahlia tulip peony jasmine orchid lupin freesia zinnia",
        "birth month": "January February April June July September October December",
        "birthplace": "Ghent Split Osaka Recife Tunis Leeds Mysore Tromso",
        "day off": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
        "commute": "tram ferry bicycle scooter subway bus carpool funicular",
        "hobby": "pottery origami knitting astronomy calligraphy juggling woodwork geocaching",
        "next trip": "Iceland Morocco Bhutan Uruguay Namibia Slovenia Samoa Jordan",
        "locker number": "1742 2958 3306 4871 5629 6083 7415 8290",
        "study subject": "geology algebra botany rhetoric economics optics anatomy logic",
    }.items()
}

# Where shapes are mixed, there are as many topics of each.
FIGURE_VALUES = {
    topic: [str(figure) for figure in random.Random(topic).sample(range(1000, 10000), 8)]
    for holder in ("badge", "door", "flat", "library", "parking", "ticket")
    for topic in (f"{holder} number", f"{holder} code")
}
WORD_VALUES = {topic: VALUES[topic] for topic in list(VALUES)[:11]} | {"complaint": list(REASONS)}
ALL_VALUES = VALUES | FIGURE_VALUES | WORD_VALUES

HEARSAY = "{} says their {} is {}."
FRIENDS = ("A neighbour", "A cousin", "An old classmate", "A colleague", "The caretaker")
WHEN = (
    *("This morning", "Yesterday evening", "Last week", "Around noon", "The other day"),
    *("Just before dark", "Over the weekend", "A while ago"),
)
WHO = (
    *("the people upstairs", "two tourists", "the postman", "some children", "a street sweeper"),
    *("the shopkeeper on the corner", "a man with a ladder", "half of the street"),
)
WHAT = (
    "stood around watching the roadworks",
    "tried to get a sofa through a narrow door",
    "argued about whether it would rain",
    "went looking for a lost umbrella",
    "waited ages for a parcel that never came",
    "painted over the old notice board",
    "got the wrong directions to the market",
    "swept up after the wind knocked the bins over",
    "queued outside the new hardware shop",
    "talked at length about the price of bread",
)
REMARKS = (
    *("which made everyone laugh", "and nothing much came of it", "as tends to happen here"),
    *("though it hardly mattered", "and it took most of an hour", "to the surprise of nobody"),
)

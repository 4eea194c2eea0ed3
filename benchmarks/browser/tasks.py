"""The kinds of task. In each list the first two are for learning, and the third is new."""

_ITEMS = ("blue kettle", "oak stool", "wool rug", "desk lamp", "tea towel", "bread tin", "wall clock")
_ORDERS = ("PX48213", "QL90177", "RM55302", "ST20468", "TV73951", "UW18624", "VY66037")

KINDS = {
    "price": [f'Find the price of "{item}" on http://shop.test/' for item in _ITEMS],
    "parcel": [f'Find the whereabouts of order "{order}" on http://shop.test/' for order in _ORDERS],
    "setting": [
        f'Find the default of the "{name}" option in the documentation at http://docs.test/'
        for name in ("timeout", "retries", "proxy")
    ],
    "altitude": [
        f'Use the maps to find the altitude of "{town}" on http://travel.test/' for town in ("Quito", "Bern", "Lima")
    ],
    "fare": [
        f'Find the cheapest fare of flights to "{town}" on http://travel.test/' for town in ("Porto", "Riga", "Oslo")
    ],
}
REDESIGNED = ("price", "parcel")
"""The kinds whose site changes. Their further tasks come after that."""

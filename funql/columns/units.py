"""Units of measure, and conversion between them."""

# Each unit's size in the first unit of its dimension, and its spellings. A spelling may also take a plural s.
_DIMENSIONS: tuple[dict[float, str], ...] = (
    {
        1: "g gram gramme",
        0.001: "mg milligram",
        1000: "kg kilo kilogram",
        1e6: "t tonne ton",
        453.59237: "lb pound",
        28.349523125: "oz ounce",
    },
    {
        1: "m metre meter",
        0.001: "mm millimetre millimeter",
        0.01: "cm centimetre centimeter",
        1000: "km kilometre kilometer",
        0.0254: "in inch inches",
        0.3048: "ft foot feet",
        0.9144: "yd yard",
        1609.344: "mi mile",
    },
    {1: "l litre liter", 0.001: "ml millilitre milliliter", 0.01: "cl centilitre", 3.785411784: "gal gallon"},
    {
        1: "byte",
        1e3: "kb kilobyte",
        1e6: "mb megabyte",
        1e9: "gb gigabyte",
        1e12: "tb terabyte",
        2**10: "kib",
        2**20: "mib",
        2**30: "gib",
        2**40: "tib",
    },
    {1: "w watt", 1e3: "kw kilowatt", 1e6: "mw megawatt", 1e9: "gw gigawatt"},
    {1: "wh", 1e3: "kwh", 1e6: "mwh", 1e9: "gwh"},
    {1: "sqm m2", 1e4: "ha hectare", 1e6: "km2", 4046.8564224: "acre", 0.09290304: "sqft"},
    {1: "s sec second", 0.001: "ms millisecond", 60: "min minute", 3600: "h hr hour", 86400: "day", 604800: "week"},
    {1: "month mo", 12: "year yr"},
    {1: "cent", 100: "dollar euro usd eur"},  # no two of these currencies are in one column of numbers
)

_SIZES = [
    (dimension, size, names.split()) for dimension, sizes in enumerate(_DIMENSIONS) for size, names in sizes.items()
]
UNITS = {name + "s": (dimension, size) for dimension, size, names in _SIZES for name in names if len(name) > 1} | {
    name: (dimension, size) for dimension, size, names in _SIZES for name in names
}
"""Each spelling's dimension and size."""


def convert_unit(value: float, unit: str, target: str) -> float | None:
    """Return `value` in the unit `target`, or None unless both units have one dimension."""
    if unit not in UNITS or target not in UNITS or UNITS[unit][0] != UNITS[target][0]:
        return None
    return float(f"{value * UNITS[unit][1] / UNITS[target][1]:.15g}")

"""The symbols that go with digits, and how each is said in English and in Mandarin."""

from typing import NamedTuple


class Unit(NamedTuple):
    """English names are singular, with `{s}` where the plural adds one."""

    english: tuple[str, ...]
    mandarin: tuple[str, ...]


class Currency(NamedTuple):
    unit: Unit
    one_cent: str
    cents: tuple[str, ...]


def _unit(english: str, mandarin: str) -> Unit:
    return Unit(tuple(english.split("|")), tuple(mandarin.split("|")))


CURRENCIES = {
    "$": Currency(_unit("dollar{s}", "美元|美金"), "cent", ("cents",)),
    "£": Currency(_unit("pound{s}", "英镑|镑"), "penny", ("pence", "p")),
    "€": Currency(_unit("euro{s}", "欧元|欧"), "cent", ("cents",)),
    "¥": Currency(_unit("yuan|yen", "元|块|块钱|日元"), "fen", ("fen",)),
    "₹": Currency(_unit("rupee{s}", "卢比"), "paisa", ("paise",)),
}

SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "亿": 8, "万亿": 12}
"""Each scale word's power of ten."""

SHORT_SCALES = {"k": "thousand", "m": "million", "mm": "million", "b": "billion", "bn": "billion"}

# A lone letter has too many meanings (5g, 5m) to be given one, so its first reading is the letter.
UNITS = {
    "%": _unit("percent|per cent", "百分之"),
    "‰": _unit("per mille|per thousand", "千分之"),
    "¢": _unit("cent{s}", "美分"),
    "°": _unit("degree{s}", "度"),
    "°c": _unit("degree{s} celsius|degree{s} centigrade|degree{s} c|celsius|degree{s}", "摄氏度|度"),
    "°f": _unit("degree{s} fahrenheit|degree{s} f|fahrenheit|degree{s}", "华氏度|度"),
    "km": _unit("kilometer{s}|k", "公里|千米"),
    "cm": _unit("centimeter{s}", "厘米|公分"),
    "mm": _unit("millimeter{s}", "毫米"),
    "nm": _unit("nanometer{s}", "纳米"),
    "m": _unit("m|meter{s}|million|minute{s}", "m|米"),
    "m2": _unit("square meter{s}", "平方米|平米|平方|平"),
    "m3": _unit("cubic meter{s}", "立方米|立方"),
    "km2": _unit("square kilometer{s}", "平方公里|平方千米"),
    "ft": _unit("feet|foot", "英尺"),
    "mi": _unit("mile{s}", "英里"),
    "kg": _unit("kilogram{s}|kilo{s}", "公斤|千克"),
    "mg": _unit("milligram{s}", "毫克"),
    "g": _unit("g|gram{s}|gig{s}", "g|克"),
    "lb": _unit("pound{s}", "磅"),
    "lbs": _unit("pound{s}", "磅"),
    "oz": _unit("ounce{s}", "盎司"),
    "ml": _unit("milliliter{s}|mil{s}", "毫升"),
    "l": _unit("l|liter{s}", "l|升"),
    "mph": _unit("mile{s} per hour|mile{s} an hour", "英里每小时|迈"),
    "km/h": _unit("kilometer{s} per hour|kilometer{s} an hour", "公里每小时|千米每小时"),
    "kph": _unit("kilometer{s} per hour|kilometer{s} an hour", "公里每小时|千米每小时"),
    "m/s": _unit("meter{s} per second|meter{s} a second", "米每秒"),
    "h": _unit("h|hour{s}", "h|小时|个小时"),
    "hr": _unit("hour{s}", "小时|个小时"),
    "hrs": _unit("hour{s}", "小时|个小时"),
    "min": _unit("minute{s}", "分钟"),
    "mins": _unit("minute{s}", "分钟"),
    "s": _unit("s|second{s}", "s|秒"),
    "sec": _unit("second{s}", "秒"),
    "ms": _unit("millisecond{s}", "毫秒"),
    "kb": _unit("kilobyte{s}|k", "kb|k"),
    "mb": _unit("megabyte{s}|meg{s}", "mb|兆"),
    "gb": _unit("gigabyte{s}|gig{s}", "gb|g|个g"),
    "tb": _unit("terabyte{s}", "tb|t|个t"),
    "hz": _unit("hertz", "赫兹"),
    "khz": _unit("kilohertz", "千赫兹|千赫"),
    "mhz": _unit("megahertz", "兆赫兹|兆赫"),
    "ghz": _unit("gigahertz", "吉赫兹|g赫兹"),
    "db": _unit("decibel{s}", "分贝"),
    "v": _unit("v|volt{s}", "v|伏|伏特"),
    "w": _unit("w|watt{s}", "w|瓦|万"),
    "kw": _unit("kilowatt{s}", "千瓦"),
    "mw": _unit("megawatt{s}|milliwatt{s}", "兆瓦|毫瓦"),
    "kwh": _unit("kilowatt hour{s}", "千瓦时|度"),
    "mah": _unit("milliamp hour{s}", "毫安时|毫安"),
    "bps": _unit("basis point{s}|bit{s} per second", "个基点"),
    "k": _unit("k|thousand", "k|千"),
    "b": _unit("b|billion", "b"),
    "bn": _unit("billion", "bn"),
    "x": _unit("x|times", "x|倍"),
    # These are already words, but change how the decimals before them are said: 3.5元 is 三块五.
    **{word: _unit(word, word) for word in "元块米度折"},
}

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

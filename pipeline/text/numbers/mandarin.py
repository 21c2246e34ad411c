"""How figures are said in Mandarin. In every list of readings the canonical one is first."""

import re
from itertools import chain

from werwatch.pipeline.text.numbers.figures import LONGEST_CARDINAL, Amount, each
from werwatch.pipeline.text.numbers.units import CURRENCIES, UNITS
from werwatch.pipeline.text.spelling import HESITATIONS

_DIGITS = "零一二三四五六七八九"
_POWERS = ((10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十"))
_MEASURE_WORD = re.compile(
    " ?(?:[个天岁块元米斤克吨次位名人只条件张本台辆家种份套场周倍遍趟杯瓶碗双对支根片颗箱包页句首部篇层间"
    "点度秒里亩步圈轮项款类所座架艘封道门节袋盒桶笔百千万亿]|小时|分钟|公[里斤分顷]|[厘毫]米|星期|美[元金])"
)
_SAID_AT_THE_POINT = {"米": "米", "m": "米", "度": "度", "°": "度", "°c": "度"}
"""1.75米 is 一米七五, and 36.5度 is 三十六度五."""

NUMERALS = frozenset([*_DIGITS, *(name for _, name in _POWERS), "两"])
LINKS = ("到", "至", "", "比", "杠", "减")
POINT = ("点", "")


def context(before: str, after: str) -> str:
    """What the neighbouring words say about a figure: that it is a `rank`, a `year` or a `count` of things."""
    if before.rstrip().endswith("第"):
        return "rank"
    if after.lstrip().startswith("年"):
        return "year"
    return "count" if _MEASURE_WORD.match(after) else ""


def _formal(n: int) -> list[str]:
    """With every place named, and ten as 一十."""
    if n < 10:
        return [_DIGITS[n]]
    size, name = next(power for power in _POWERS if n >= power[0])
    count, rest = divmod(n, size)
    counts = _formal(count) if count != 2 or size == 10 else ["二", "两"] if size == 100 else ["两", "二"]
    heads = [said + name for said in counts]
    if not rest:
        return heads
    gap = "零" if rest * 10 < size else ""
    return [head + gap + tail for head in heads for tail in _formal(rest)]


def cardinal(n: int) -> list[str]:
    formal = _formal(n)
    said = [reading[1:] if reading.startswith("一十") else reading for reading in formal]
    # The last place goes unnamed when it directly follows the one before: 一万五, 三百二.
    clipped = [reading[:-1] for reading in said if re.search("(万.千|千.百|百.十)$", reading)]
    clipped += [reading[:-2] for reading in said if re.search("亿.千万$", reading)]
    said += [reading[:-1] + "二" if reading.endswith("两") else reading for reading in clipped] + formal
    for size, name in _POWERS[:2]:
        if size < n < size * 10000 and n % size and n % (size // 100) == 0:
            said += each(_decimal(str(n // size), str(n % size + size)[1:].rstrip("0")), [name])
    return said


def digit_by_digit(digits: str) -> list[str]:
    plain = "".join(_DIGITS[int(digit)] for digit in digits)
    mixed = each(*["一幺" if digit == "一" else digit for digit in plain]) if plain.count("一") <= 6 else []
    return [plain, plain.replace("一", "幺"), *mixed]


def _whole(digits: str, counted: bool = False) -> list[str]:
    if digits == "2":
        return ["两", "二"] if counted else ["二", "两"]
    return cardinal(int(digits)) if len(digits) <= LONGEST_CARDINAL else digit_by_digit(digits)


def _decimal(digits: str, decimals: str, counted: bool = False) -> list[str]:
    if not decimals:
        return _whole(digits, counted)
    said = each(_whole(digits or "0"), "点", digit_by_digit(decimals)[:2])
    return said + _decimal(digits or "0", decimals.rstrip("0")) if decimals.endswith("0") else said


def _yuan_and_change(figure: Amount) -> list[str]:
    """三块五, 三块五毛, 三元五角二分, 三块零五分."""
    tenths, hundredths = list(figure.decimals.ljust(2, "0"))
    yuan = each(_whole(figure.digits, True), "元块") if figure.digits.strip("0") else [""]
    jiao = each(_whole(tenths, True), "角毛") if tenths != "0" else ["零", ""]
    if hundredths != "0":
        return each(yuan, [*jiao, _DIGITS[int(tenths)]], _whole(hundredths), ["分", ""])
    return each(yuan, jiao + _whole(tenths) if yuan[0] else jiao) if tenths != "0" else yuan


def _bare(figure: Amount, role: str) -> list[str]:
    digits = figure.digits
    said = ["二"] if (digits, role) == ("2", "rank") else _whole(digits, counted=role in ("count", "year"))
    if digits == "1" and not role:
        return [*said, "幺"]
    if not figure.can_be_spelt_out(role):
        return said
    is_year = role == "year" and len(digits) == 4 and digits < "2200"
    spelt_first = is_year or (figure.is_identifier and (role != "count" or digits[0] == "0"))
    return digit_by_digit(digits) + said if spelt_first else said + digit_by_digit(digits)


def amount(role: str, *parts: str) -> list[str]:
    figure = Amount(*parts)
    if figure.is_bare:
        return _bare(figure, role)
    is_share = figure.unit in ("%", "‰")
    said = each(_decimal(figure.digits, figure.decimals, counted=not is_share), [figure.scale])
    if figure.scale and figure.value is not None:
        said += cardinal(figure.value)
    if is_share:
        said = each(UNITS[figure.unit].mandarin, said + (["百"] if figure.value == 100 else []))
    elif figure.unit:
        names = UNITS[figure.unit].mandarin
        rates = [each([name[name.index("每") :]], said, [name[: name.index("每")]]) for name in names if "每" in name]
        said = each(
            said, [*names, *([figure.unit] if figure.unit.isalpha() and figure.unit not in HESITATIONS else [])]
        )
        said += chain.from_iterable(rates)
    elif figure.currency:
        said = each(said, CURRENCIES[figure.currency].unit.mandarin)
    if len(figure.decimals) in (1, 2) and not figure.scale:
        if figure.unit in ("元", "块") or figure.currency == "¥":
            said += _yuan_and_change(figure)
        elif place := _SAID_AT_THE_POINT.get(figure.unit):
            said += each(_whole(figure.digits or "0", True), place, digit_by_digit(figure.decimals.rstrip("0"))[:1])
        elif figure.unit == "折":
            said += each(digit_by_digit(figure.digits + figure.decimals)[:1], "折")
        elif figure.decimals == "5" and not is_share:
            said += each(_whole(figure.digits, True), ["个半"]) if figure.digits.strip("0") else ["半"]
    return each({"+": ["加", "正", ""], "": [""]}.get(figure.sign, ["负", "零下"]), said)


def ordinal(role: str, digits: str) -> list[str]:
    return each(["第"], cardinal(int(digits.replace(",", ""))))


def decade(role: str, digits: str) -> list[str]:
    return each(_bare(Amount.of(digits), ""), ["秒", "年代", "s"])


def date(role: str, year: str, month: str, day: str) -> list[str]:
    years = digit_by_digit(year)[:1] + cardinal(int(year))
    return each(years, "年", cardinal(int(month))[:1], "月", cardinal(int(day))[:1], ["日", "号", ""])


def time(role: str, hours: str, minutes: str = "00", seconds: str = "", meridiem: str = "") -> list[str]:
    hour, minute = int(hours), int(minutes)
    hour_names = _whole(str(hour), True)[:2]
    if hour > 12:
        hour_names += each(["", "下午", "晚上"], _whole(str(hour - 12), True))
    elif meridiem:
        hour_names = each(["上午", "早上", ""] if meridiem == "a" else ["下午", "晚上", ""], hour_names)
    after = each(_sixtieths(minute), ["分", ""] if seconds else ["", "分"]) if minute else ["", "整", "钟", "零分"]
    said = each(hour_names, "点时", after + {15: ["一刻"], 30: ["半"], 45: ["三刻"]}.get(minute, []))
    if seconds.strip("0"):
        return each(said, _sixtieths(int(seconds)), ["秒"])
    return said + each(cardinal(hour)[:1], "比", cardinal(minute)[:1])


def _sixtieths(n: int) -> list[str]:
    return each(["零", ""] if n < 10 else [""], cardinal(n)[:1])


def fraction(role: str, whole: str, above: str, below: str) -> list[str]:
    top, bottom = cardinal(int(above)), cardinal(int(below))
    said = each(bottom, ["分之"], top) + each(_bare(Amount.of(above), ""), ["杠", "比"], _bare(Amount.of(below), ""))
    said += each(top[:1], "月", bottom[:1], "日号")
    return each(cardinal(int(whole)), ["又", ""], said) if whole else said


def phone(role: str, country: str, local: str) -> list[str]:
    said = digit_by_digit(re.sub("[^0-9]", "", country + local))
    return each(["", "加"], said) if country else said

"""Emscripten's imports for clocks and calendars. Local time is the host's."""

from __future__ import annotations

import time

from ..wasi.memory import _guest_pack, _guest_records, _guest_write
from .state import _Emscripten

# A `struct tm`, up to its offset from UTC.
_TM_LAYOUT = "<10i"
_LONGEST_ZONE_NAME = 6
_DAYS_IN_400_YEARS = 146097
_NO_TIME = 2**64 - 1


def _em_date_now(em: _Emscripten) -> float:
    return time.time() * 1000


def _em_get_now(em: _Emscripten) -> float:
    return time.monotonic() * 1000


def _em_get_now_is_monotonic(em: _Emscripten) -> int:
    return 1


def _em_get_now_res(em: _Emscripten) -> float:
    return time.get_clock_info("monotonic").resolution * 1e9


def _give_calendar(em: _Emscripten, seconds: int, out: int, is_local: bool) -> bool:
    seconds = (seconds + 2**63) % 2**64 - 2**63
    try:
        at = time.localtime(seconds) if is_local else time.gmtime(seconds)
    except (OverflowError, OSError):
        return False
    date = at.tm_mday, at.tm_mon - 1, at.tm_year - 1900, (at.tm_wday + 1) % 7, at.tm_yday - 1
    zone = at.tm_isdst, at.tm_gmtoff or 0
    _guest_pack(em.memory._data, out, _TM_LAYOUT, at.tm_sec, at.tm_min, at.tm_hour, *date, *zone)
    return True


def _read_calendar(em: _Emscripten, at: int) -> tuple[int, int, int, int, int, int, int, int, int]:
    """In the order of Python's `struct_time`."""
    fields = _guest_records(em.memory._data, at, _TM_LAYOUT, 1)[0]
    second, minute, hour, day, month, year, weekday, day_of_year, is_summer, _ = fields
    return year + 1900, month + 1, day, hour, minute, second, (weekday - 1) % 7, day_of_year + 1, is_summer


def _em_gmtime_js(em: _Emscripten, seconds: int, out: int) -> None:
    _give_calendar(em, seconds, out, is_local=False)


def _em_localtime_js(em: _Emscripten, seconds: int, out: int) -> None:
    _give_calendar(em, seconds, out, is_local=True)


def _em_mktime_js(em: _Emscripten, calendar: int) -> int:
    try:
        seconds = int(time.mktime(_read_calendar(em, calendar)))
    except (OverflowError, ValueError):
        return _NO_TIME
    return seconds % 2**64 if _give_calendar(em, seconds, calendar, is_local=True) else _NO_TIME


def _em_timegm_js(em: _Emscripten, calendar: int) -> int:
    from datetime import date

    year, month, day, hour, minute, second, *_ = _read_calendar(em, calendar)
    # Any field may be out of its range, and `date` has only the years up to 9999.
    year, month = divmod(year * 12 + month - 1, 12)
    cycles, year = divmod(year - 2000, 400)
    days = (date(2000 + year, month + 1, 1) - date(1970, 1, 1)).days + cycles * _DAYS_IN_400_YEARS + day - 1
    seconds = ((days * 24 + hour) * 60 + minute) * 60 + second
    return seconds % 2**64 if _give_calendar(em, seconds, calendar, is_local=False) else _NO_TIME


def _em_tzset_js(em: _Emscripten, offset_out: int, has_summer_out: int, *names_out: int) -> None:
    """Before Emscripten 3.1.56 there was one pointer, to two strings that the host allocates."""
    names = [name.encode("ascii", "replace")[:_LONGEST_ZONE_NAME] + b"\0" for name in time.tzname]
    if len(names_out) == 1:
        allocated = [em.call("malloc", len(name)) for name in names]
        _guest_pack(em.memory._data, names_out[0], "<II", *allocated)
        names_out = tuple(allocated)
    for name, out in zip(names, names_out):
        _guest_write(em.memory._data, out, name)
    _guest_pack(em.memory._data, offset_out, "<i", time.timezone)
    _guest_pack(em.memory._data, has_summer_out, "<i", time.daylight)


def _em_strftime(em: _Emscripten, out: int, room: int, format: int, calendar: int, locale: int = 0) -> int:
    """Emscripten's C library has had its own since 3.1.62."""
    try:
        text = time.strftime(em.text_at(format), _read_calendar(em, calendar)).encode()
    except (OverflowError, ValueError):
        return 0
    if len(text) >= room:
        return 0
    _guest_write(em.memory._data, out, text + b"\0")
    return len(text)


_em_strftime_l = _em_strftime

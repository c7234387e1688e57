"""A time as it is typed on the command line."""

from datetime import datetime, tzinfo

from sinterwise.errors import InputError


def parse_time(text: str, zone: tzinfo) -> int:
    """In milliseconds. Without an offset, the time is in `zone`."""
    try:
        moment = datetime.fromisoformat(text.strip())
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=zone)
            if moment.utcoffset() != moment.replace(fold=1).utcoffset():
                raise InputError(f'the clocks changed at "{text}"; add its offset, such as +01:00')
        return round(moment.timestamp() * 1000)
    except (ValueError, OverflowError):
        raise InputError(f'"{text}" is not a time such as 2026-03-01T08:00') from None

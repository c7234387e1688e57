"""Times are whole milliseconds since 1970 UTC everywhere but in front of people."""

from datetime import UTC, datetime, timedelta, tzinfo

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def iso(time_ms: int, zone: tzinfo = UTC) -> str:
    """ISO 8601 with the zone's offset, so that a repeated hour is never ambiguous."""
    moment = (_EPOCH + timedelta(milliseconds=int(time_ms))).astimezone(zone)
    digits = "milliseconds" if time_ms % 1000 else "seconds"
    return moment.isoformat(timespec=digits).replace("+00:00", "Z")

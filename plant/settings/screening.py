"""The limits by which readings are set aside. Those of a single signal are with that signal."""

from pydantic import Field

from sinterwise.plant.settings.section import Settings


class ScreeningSettings(Settings):
    """The neighbour limits are wide: real peaks stand up to 125 °C above the boxes beside them."""

    new_level_s: float = Field(default=600, gt=0)
    """After a thermocouple jumps, its new level is accepted once it has lasted this long."""
    moving_share: float = Field(default=1 / 6, gt=0)
    """When this share of the thermocouples jump at once, the bed has changed and not a sensor."""
    carried_s: float = Field(default=300, ge=0)
    """A jump is real if the box before made one like it this recently: the bed carries it along."""
    frozen_readings: int = Field(default=5, ge=1)
    """However slow the feed, a sensor is frozen only once it has repeated a value this often."""
    control_change: float = Field(default=0.2, gt=0)
    """The `max_change` of a control's signal that has none of its own."""
    confirm_s: float = Field(default=30, ge=0)
    """A change beyond `max_change` counts once a reading this much later confirms it."""

    needle_c: float = Field(default=250, gt=0)
    """No box is this much hotter than the working boxes on both sides, for each box between."""
    hot_c: float = Field(default=200, gt=0)
    notch_share: float = Field(default=0.5, gt=0, le=1)
    """No box is under this share of boxes on both sides that are over `hot_c`."""
    air_c: float = 45
    """Even a wet bed's exhaust is warmer. No box is so cold after a hot one, or across from one."""
    wet_gas_c: float = Field(default=110, gt=0)
    """The exhaust of wet mix is never so hot. If every box is, the readings are not in °C."""

    standstill_speed: float = Field(default=0.1, ge=0)
    cold_c: float = 150
    cooled_share: float = Field(default=0.78, ge=0, le=1)
    """The bed has cooled when its hottest box is under `cold_c`, or this share of the usual."""
    restart_s: float = Field(default=2700, ge=0)
    """For this long after a stop or a cooled bed, no reading is newly called a spike or frozen."""

    gap_periods: float = Field(default=10, ge=1)
    """A longer silence is a gap, unless the feed is always so slow. Delays start again after it."""
    dead_intervals: float = Field(default=3, gt=1)
    """A live feed is dead once it has been silent for this many of its usual intervals."""

"""What must hold of every answer, whatever has happened. The judge knows the truth."""

import math
from collections import Counter, defaultdict

from sinterwise.v1 import sinter_pb2 as pb
from tests.simulation.mishaps import MINUTE_MS

PROBES = """
rules:
  - id: leans-late
    when: >-
      settling_box > btp_high - 0.3 * (btp_high - btp_low) or not_burnt_through
      or (sudden and btp_box > btp_high - 0.3 * (btp_high - btp_low))
      or presumed_earlier
    clear_after: move_stands min
    then: leans_late
    because: A move toward an earlier BTP is at most a matter of noise.
  - id: leans-early
    when: >-
      settling_box < btp_low + 0.3 * (btp_high - btp_low)
      or (sudden and btp_box < btp_low + 0.3 * (btp_high - btp_low))
      or presumed_later
    clear_after: move_stands min
    then: leans_early
    because: A move toward a later BTP is at most a matter of noise.
"""
"""Rules for advice.yaml that change nothing. At the very edge of a move, any reading tips it."""

STATE_REJOINS_MIN, ADVICE_REJOINS_MIN, TRENDS_REJOIN_MIN = 90, 180, 360
"""After a mishap. Each is at least three more of the feed's intervals."""

ALERT_DELAY_MIN, BOX_HOLD_MIN, SENSOR_RECOVERS_MIN = 10, 5, 12
NEVER = -math.inf


class Judge:
    def __init__(self, site, strand):
        self._site, self._length_m = site, strand.geometry.length_m
        self._interval_min = site.interval_s / 60
        self._boxes = {
            signal.name for signal in strand.columns if signal.is_thermocouple and signal.declared
        }
        self._now = 0.0
        """This and all other times are in minutes."""
        self._mishap = self._odd_reading = self._boxes_sent = NEVER
        self._spoilt = defaultdict(lambda: NEVER)
        self._stop_sent = self._unknown_since = None
        self._stop_shown_min = 0
        self._alerts = set()
        self.checked = Counter()
        """How often each invariant had something to say."""

    def note(self, scan, delivered, stopped, odd_readings):
        """`odd_readings` says of each mishap that met the scan whether it was only that."""
        now = self._now = scan.time_ms / MINUTE_MS
        if not all(odd_readings) or any(each.delay_ms for each in delivered):
            self._mishap = now
        if any(odd_readings):
            if self._since(self._odd_reading) < 5 + 3 * self._interval_min:
                self._mishap = now  # Two that follow each other can confirm each other.
            self._odd_reading = now
        for each in delivered:
            self._spoilt.update(dict.fromkeys(each.spoilt, now))
            if self._site.on_change and (each.stamp_ahead_ms or each is not scan):
                self._spoilt.update(dict.fromkeys(each.values, now))  # A change may be lost.
            if each.boxes:
                self._boxes_sent = max(self._boxes_sent, each.time_ms / MINUTE_MS)
        witness = "speed" if self._site.has_speed else "main_suction"
        if not stopped or witness in scan.spoilt:
            self._stop_sent = None
        elif not scan.delay_ms:
            self._stop_sent = self._stop_sent or now
            self._stop_shown_min = now - self._stop_sent

    def _since(self, minute):
        return self._now - minute

    def _longer(self, minutes):
        return minutes + 3 * self._interval_min

    def check(self, answer, clean):
        """`clean` is the twin's decision."""
        said = answer.prediction
        moves = [action for action in answer.actions if action.direction]
        alerts = {alert.name for alert in said.alerts}
        try:
            self._a_stopped_strand_does_not_burn(said)
            self._nothing_comes_from_stale_data(answer, moves)
            self._no_single_reading_causes_a_move(moves, clean)
            self._no_healthy_sensor_is_blamed(said, alerts)
            self._every_number_is_possible(answer, moves)
            self._an_unknown_state_is_explained(said, alerts)
            self._the_state_rejoins(said, clean)
            self._the_advice_rejoins(said, moves, alerts, clean)
        except AssertionError as error:
            error.add_note(f"{self._site}")
            error.add_note(_shown(answer, clean))
            error.add_note(f"{self._since(self._mishap):g} min after the last mishap")
            error.add_note(f"{self._since(self._odd_reading):g} min after the last odd reading")
            raise
        self._alerts = alerts

    def _a_stopped_strand_does_not_burn(self, said):
        """A feed that dies before it has shown the stop falls under the next invariant."""
        if self._stop_sent is None:
            return
        if self._site.has_speed:
            whole_period = self._stop_shown_min + self._interval_min >= 1
            shown = whole_period and self._since(self._stop_sent) >= 2
        else:  # A throttled fan counts from its second reading.
            shown = self._stop_shown_min >= 2 * max(self._interval_min, 1)
        if shown:
            self.checked["stopped"] += 1
            assert said.current.state == pb.STATE_UNKNOWN

    def _nothing_comes_from_stale_data(self, answer, moves):
        if self._since(self._boxes_sent) > max(BOX_HOLD_MIN + 1, 3 * self._interval_min):
            self.checked["stale"] += 1
            assert answer.prediction.current.state == pb.STATE_UNKNOWN
            assert not moves
            assert not answer.quality

    def _no_single_reading_causes_a_move(self, moves, clean):
        rejoined = self._longer(ADVICE_REJOINS_MIN)
        if self._since(self._odd_reading) <= rejoined < self._since(self._mishap):
            self.checked["odd reading"] += 1
            assert _leanings(moves) <= {rule.id for rule in clean.fired}

    def _no_healthy_sensor_is_blamed(self, said, alerts):
        grace = self._longer(SENSOR_RECOVERS_MIN)
        fired = {rule.id for rule in said.fired_rules}
        silent = {it.signal for it in said.reading_problems if it.problem == pb.PROBLEM_SILENT}
        blames_the_feed = "no-thermocouples" in fired or silent >= self._boxes
        for found in said.reading_problems:
            if found.signal.startswith("box") and not blames_the_feed:
                self.checked["blamed"] += 1
                assert self._since(self._spoilt[found.signal]) <= grace, found
        if "sensor_failed" in alerts - self._alerts and not self._alerts & DEAD_FEED:
            boxes = (when for name, when in self._spoilt.items() if name.startswith("box"))
            assert self._since(max(boxes, default=NEVER)) <= grace

    def _every_number_is_possible(self, answer, moves):
        current = answer.prediction.current
        if current.state != pb.STATE_UNKNOWN:
            assert 0 < current.btp_m <= self._length_m
            assert 100 < current.btt_c < 600
        for ahead in answer.prediction.forecasts:
            for it, highest in ((ahead.btp_m, self._length_m), (ahead.btt_c, 900)):
                if it.HasField("value"):
                    self.checked["forecast"] += 1
                    assert 0 <= it.lower <= it.value <= it.upper <= highest, ahead
        for move in moves:
            self.checked["move"] += 1
            assert 0 < abs(move.effect_m) < self._length_m / 10
            assert abs(move.relative_change) < 0.1
            if move.HasField("present"):
                assert 0.6 < move.present / getattr(self._site.plant.usual, move.control) < 1.4
        for quality in answer.quality:
            self.checked["quality"] += 1
            assert (
                quality.name != "tfe" or 50 < quality.lower <= quality.value <= quality.upper < 65
            )

    def _an_unknown_state_is_explained(self, said, alerts):
        current = said.current
        if current.state != pb.STATE_UNKNOWN or current.operation == pb.OPERATION_STOPPED:
            self._unknown_since = None
        elif self._unknown_since is None:
            self._unknown_since = self._now
        elif self._since(self._unknown_since) > ALERT_DELAY_MIN + self._interval_min:
            self.checked["unknown"] += 1
            assert alerts or current.operation == pb.OPERATION_RESTARTING

    def _calm_for(self, minutes):
        return self._since(max(self._mishap, self._odd_reading)) > self._longer(minutes)

    def _the_state_rejoins(self, said, clean):
        if self._calm_for(STATE_REJOINS_MIN):
            self.checked["state rejoined"] += self._mishap > NEVER
            current, found = said.current, clean.measurement
            assert said.timing == pb.TIMING_LIVE
            assert current.state == pb.State.Value(f"STATE_{clean.state.name}")
            assert current.operation == pb.Operation.Value(f"OPERATION_{clean.operation.name}")
            assert not abs(current.btp_m - found.btp_m) > 0.01
            assert not abs(current.btt_c - found.btt_c) > 0.1

    def _the_advice_rejoins(self, said, moves, alerts, clean):
        if self._calm_for(ADVICE_REJOINS_MIN):
            self.checked["advice rejoined"] += self._mishap > NEVER
            clean_moves = [action for action in clean.actions if action.direction]
            assert _leanings(moves) <= {rule.id for rule in clean.fired}
            assert _leanings(clean_moves) <= {rule.id for rule in said.fired_rules}
            excused = LONG_MEMORY | (set() if self._calm_for(TRENDS_REJOIN_MIN) else TRENDS)
            assert alerts ^ {alert.name for alert in clean.alerts} <= excused


DEAD_FEED = {"feed_dead", "wrong_clock"}

TRENDS = {"btp_drifting", "permeability_falling"}
"""Alerts that compare averages over three hours."""

LONG_MEMORY = {"check_thresholds", "under_burning_ahead", "over_burning_ahead"}
"""Alerts that rest on hours of states, or on all that the forecaster has learnt."""


def _leanings(moves):
    return {"leans-early" if move.effect_m > 0 else "leans-late" for move in moves}


def _shown(answer, clean):
    said, found = answer.prediction, clean.measurement
    return (
        f"served: {pb.State.Name(said.current.state)} {pb.Operation.Name(said.current.operation)} "
        f"{pb.Timing.Name(said.timing)} {said.current.btp_m:.2f} m {said.current.btt_c:.1f} °C "
        f"{[alert.name for alert in said.alerts]} {[rule.id for rule in said.fired_rules]} "
        f"{[action.description for action in answer.actions if action.direction]}\n"
        f"twin: {clean.state} {clean.operation} {found.btp_m:.2f} m {found.btt_c:.1f} °C "
        f"{[alert.name for alert in clean.alerts]} {[rule.id for rule in clean.fired]}"
    )

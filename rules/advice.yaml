# What operators are told, and whether the quality advisors are asked.
#
# A move:       conclude move_speed, move_draught or move_bed_depth, as raise or lower. It is sized
#               to make BTP settle at aim_box, within the limits under `controls` in strand.yaml.
# A diagnosis:  conclude any name that starts with diagnosis_. Add hold_moves to stop the moves.
# An alert:     conclude any name that starts with alert_.
#
# The operator reads the rule's `because`. The burn-through paper advises on fan volume and bed
# depth, but does not give its rules: these are model-written.
format: 2

rules:
  # The quality gate.

  - id: quality-when-normal
    when: state = normal
    then: quality_gate
    because: The strand burns normally, so the quality advisors apply.
    source: The quality paper.

  - id: no-quality-on-restart
    when: state = normal and restarting
    then: quality_gate = false
    overrides: [quality-when-normal]
    because: The strand is restarting, and the bed on it has burnt for longer than usual.

  # Whether BTP needs moving. Inside the band, that takes more than a few readings to tell.

  - id: settling-late
    when: >-
      settling_box > btp_high or (not_burnt_through and pending_m > -noticeable_move)
      or (watched_min >= advice_warm_up
          and settling_box > btp_high - move_margin * (btp_high - btp_low))
    until: settling_box < btp_high - move_release * (btp_high - btp_low) or missing(settling_box)
    then: settling_late
    because: With no further move, BTP will settle late.

  - id: settling-early
    when: >-
      settling_box < btp_low
      or (watched_min >= advice_warm_up
          and settling_box < btp_low + move_margin * (btp_high - btp_low))
    until: settling_box > btp_low + move_release * (btp_high - btp_low) or missing(settling_box)
    then: settling_early
    because: With no further move, BTP will settle early.

  # A move that is only taken as made is no reason for the opposite one.

  - id: presumed-earlier
    when: missing(speed) and not missing(pending_m) and pending_m < -noticeable_move
    clear_after: 1 h
    then: presumed_earlier
    because: A move toward an earlier BTP was lately taken as made, but could not be seen.

  - id: presumed-later
    when: missing(speed) and not missing(pending_m) and pending_m > noticeable_move
    clear_after: 1 h
    then: presumed_later
    because: A move toward a later BTP was lately taken as made, but could not be seen.

  - id: needs-earlier
    when: >-
      settling_late and not settling_early and not hold_moves and btp_box >= btp_low
      and since_later_advice_min >= advice_hold
      and (btp_box > btp_high or not presumed_later)
    then: needs_earlier
    because: The bed needs more time or more air to burn through.

  - id: needs-later
    when: >-
      settling_early and not settling_late and not hold_moves and btp_box <= btp_high
      and btt_c >= btt_low and not not_burnt_through and since_earlier_advice_min >= advice_hold
      and (btp_box < btp_low or not presumed_earlier)
    then: needs_later
    because: The bed burns through with strand to spare.

  # Which control: speed, then draught, then depth, each giving way to the next at its limit.
  # Speed and draught take a whole transit to act, so they aim past the middle to arrive sooner.

  - id: slow-down
    when: needs_earlier and can_lower_speed
    then:
      - move_speed = lower
      - aim_box = (1 + move_overshoot) * (btp_low + btp_high) / 2 - move_overshoot * settling_box
    because: BTP is heading late. A slower strand gives the bed more time to burn through.

  - id: more-draught
    when: needs_earlier and not can_lower_speed and can_raise_draught
    then:
      - move_draught = raise
      - aim_box = (1 + move_overshoot) * (btp_low + btp_high) / 2 - move_overshoot * settling_box
    because: BTP is heading late, and the speed cannot be lowered. More air burns the bed faster.

  - id: thinner-bed
    when: needs_earlier and not can_lower_speed and not can_raise_draught and can_lower_bed_depth
    then: [move_bed_depth = lower, aim_box = (btp_low + btp_high) / 2]
    because: BTP is heading late, and speed and draught have no room. A thinner bed burns sooner.

  - id: speed-up
    when: needs_later and can_raise_speed
    then:
      - move_speed = raise
      - aim_box = (1 + move_overshoot) * (btp_low + btp_high) / 2 - move_overshoot * settling_box
    because: BTP is heading early. A faster strand uses its whole length, and makes more sinter.

  - id: less-draught
    when: needs_later and not can_raise_speed and can_lower_draught
    then:
      - move_draught = lower
      - aim_box = (1 + move_overshoot) * (btp_low + btp_high) / 2 - move_overshoot * settling_box
    because: BTP is heading early, and the speed cannot be raised. Less air burns the bed slower.

  - id: deeper-bed
    when: needs_later and not can_raise_speed and not can_lower_draught and can_raise_bed_depth
    then: [move_bed_depth = raise, aim_box = (btp_low + btp_high) / 2]
    because: BTP is heading early, and speed and draught have no room. A deeper bed burns longer.

  # When not to move.

  - id: no-footing
    when: state = unknown or restarting
    then: hold_moves
    because: No move is advised until the strand runs steadily, and its readings can be trusted.

  - id: just-moved
    when: since_move_min < move_wait
    then: hold_moves
    because: A control has just been moved.

  # Diagnoses.

  - id: early-and-cold
    when: btp_box < btp_low and btt_c < btt_low and not restarting
    clear_after: 5 min
    then: [diagnosis_early_and_cold, hold_moves]
    because: >-
      The bed burns through early and cold, which no change of speed will mend. Check the fuel,
      look for air leaks, and check the thermocouples.

  - id: may-have-stopped
    when: diagnosis_early_and_cold and missing(speed) and state != unknown
    then: diagnosis_may_have_stopped
    because: No speed is being sent. A strand that has just stopped looks the same.

  - id: cold-in-band
    when: btp_low <= btp_box <= btp_high and btt_c < btt_low and not restarting
    then: diagnosis_cold
    because: BTP is in its band, but the bed burns cold. Check the coke rate and the ignition.

  - id: uneven-sides
    when: sides_disagree and not stopped and not restarting
    then: [diagnosis_sides, hold_moves]
    because: >-
      The two sides burn through unusually far apart. Check the feed across the strand, the side
      seals and the thermocouples before moving anything.

  - id: failed-at-peak
    when: (failed_near_peak > 0 or side_lost) and state != unknown
    clear_after: 3 min
    then: [diagnosis_sensor_at_peak, hold_moves]
    because: >-
      A thermocouple near the peak gives no good reading, so BTP is an estimate. If this lasts,
      have it repaired.

  - id: failed-elsewhere
    when: failed_sensors > 0 and failed_near_peak = 0 and not side_lost and not missing(hottest_c)
    then: diagnosis_sensor
    because: A thermocouple has failed, away from the peak. BTP does not depend on it.

  - id: too-few-thermocouples
    when: untrusted and failed_sensors > 0 and not missing(hottest_c) and missing(failed_near_peak)
    then: diagnosis_sensors_lost
    because: BTP cannot be measured, and some thermocouples give no good reading. Check them.

  - id: no-thermocouples
    when: failed_sensors > 0 and missing(hottest_c) and not stopped
    then: diagnosis_no_temperatures
    because: No box temperature can be used. Check their feed and their unit, not the sensors.

  - id: unclear-peak
    when: ambiguous_peak and not stopped and not restarting
    then: [diagnosis_two_humps, hold_moves]
    because: The profile has two humps, so BTP is uncertain. Look for air leaks in the last boxes.

  - id: move-under-way
    when: >-
      (btp_box > btp_high and pending_m < -noticeable_move and not needs_earlier)
      or (btp_box < btp_low and pending_m > noticeable_move and not needs_later)
    then: diagnosis_move_under_way
    because: A move already made is still taking effect. Wait for it.

  - id: move-taken-as-made
    when: missing(speed) and abs(pending_m) > noticeable_move and not (needs_earlier or needs_later)
    then: diagnosis_taken_as_made
    overrides: [move-under-way]
    because: >-
      The speed is not being sent, so the move that was advised is taken as made. Wait for its
      effect. If BTP does not answer, it will be advised again.

  - id: too-large-to-follow
    when: missing(settling_box) and not restarting and (btp_box > btp_high or btp_box < btp_low)
    then: diagnosis_bed_not_renewed
    because: >-
      After a stop or a very large move, no move can be sized until a new bed has crossed the
      strand.

  - id: passing
    when: >-
      abs(pending_m) <= noticeable_move and not hold_moves
      and ((btp_box > btp_high and not settling_late) or (btp_box < btp_low and not settling_early))
    then: diagnosis_passing
    because: BTP is outside its band, but is expected to come back without a move.

  - id: too-soon-to-reverse
    when: >-
      (btp_box > btp_high and settling_late and since_later_advice_min < advice_hold)
      or (btp_box < btp_low and settling_early and since_earlier_advice_min < advice_hold)
    then: diagnosis_swung
    because: BTP has swung across its band since the last advice. Let it settle before moving back.

  - id: moves-unseen
    when: move_speed != none and missing(speed) and watched_min >= advice_warm_up
    then: diagnosis_moves_unseen
    because: >-
      The speed is not being sent, so a move cannot be seen. Make this one only once. If you have
      made one of your own within the last half hour, wait for it.

  - id: out-of-room
    when: >-
      (needs_earlier and not (can_lower_speed or can_raise_draught or can_lower_bed_depth))
      or (needs_later and not (can_raise_speed or can_lower_draught or can_raise_bed_depth))
    then: diagnosis_out_of_room
    because: BTP needs moving, but every control is at its limit. Check the moisture and the mix.

  # A bed that has not burnt through is late whatever the thresholds say.
  - id: band-in-doubt
    when: alert_check_thresholds and not not_burnt_through and state != unknown
    then: [diagnosis_band_in_doubt, hold_moves]
    because: >-
      The strand has been outside its band for hours, so the band may not fit it. No move is advised
      until it is back inside, or an expert has moved the band.

  # Alerts. Each waits before it is raised, and clears only well inside the limit that raised it.

  - id: alert-late
    when: btp_box > btp_high and not restarting
    for: alert_delay min
    until: btp_box < btp_high - alert_deadband_box or missing(btp_box)
    clear_after: alert_clear min
    then: alert_late
    because: The bed burns through late.

  - id: alert-early
    when: btp_box < btp_low and not restarting
    for: alert_delay min
    until: btp_box > btp_low + alert_deadband_box or missing(btp_box)
    clear_after: alert_clear min
    then: alert_early
    priority: low
    because: The bed burns through early.

  - id: alert-cold
    when: btt_c < btt_low and not restarting
    for: alert_delay min
    until: btt_c > btt_low + alert_deadband_c or missing(btt_c)
    clear_after: alert_clear min
    then: alert_cold
    because: The bed burns cold.

  - id: alert-hot
    when: btt_c > btt_hot + alert_deadband_c
    for: alert_delay min
    until: btt_c < btt_hot or missing(btt_c)
    clear_after: alert_clear min
    then: alert_hot
    because: The bed burns well above its usual heat. Check the coke rate.

  # A severe excursion does not wait. Where one bad reading could cause it, it takes a second row.

  - id: peak-jumped
    when: sudden and not missing(peak_rise_c)
    clear_after: 2 min
    then: peak_jumped
    because: BTP has just jumped. On a flat-topped profile, a few degrees can do that.

  - id: alert-very-late
    when: btp_box > btp_high + severe_box and not (restarting or sudden or peak_jumped)
    clear_after: alert_clear min
    then: alert_late
    priority: high
    because: The bed burns through far too late.

  - id: alert-very-early
    when: btp_box < btp_low - severe_box and not (restarting or sudden or peak_jumped)
    clear_after: alert_clear min
    then: alert_early
    priority: high
    because: The bed burns through far too early.

  - id: alert-very-cold
    when: btt_c < btt_low - severe_c and not restarting
    clear_after: alert_clear min
    then: alert_cold
    priority: high
    because: The bed burns far too cold.

  - id: alert-very-hot
    when: btt_c > btt_hot + severe_c
    for: 1 min
    clear_after: alert_clear min
    then: alert_hot
    priority: high
    because: The bed burns far too hot. Check the coke rate.

  - id: alert-not-burnt-through
    when: not_burnt_through and state = under_burning
    for: 2 min
    clear_after: alert_clear min
    then: alert_not_burnt_through
    priority: high
    because: The bed leaves the strand before it has burnt through.

  # Warnings. The nearest forecast leaves no time to wait, so a smaller chance is enough there.

  - id: alert-under-burning-soon
    when: state = normal and soon_chance_under_burning >= alert_soon_chance and not restarting
    until: highest_chance_under_burning < alert_soon_chance or missing(highest_chance_under_burning)
    clear_after: alert_clear min
    then: alert_under_burning_ahead
    because: The forecast says that under-burning may begin within minutes.

  - id: alert-under-burning-ahead
    when: state = normal and highest_chance_under_burning >= alert_chance and not restarting
    until: highest_chance_under_burning < alert_soon_chance or missing(highest_chance_under_burning)
    clear_after: alert_clear min
    then: alert_under_burning_ahead
    because: The forecast expects under-burning.

  - id: alert-over-burning-soon
    when: state = normal and soon_chance_over_burning >= alert_soon_chance and not restarting
    until: highest_chance_over_burning < alert_soon_chance or missing(highest_chance_over_burning)
    clear_after: alert_clear min
    then: alert_over_burning_ahead
    because: The forecast says that over-burning may begin within minutes.

  - id: alert-over-burning-ahead
    when: state = normal and highest_chance_over_burning >= alert_chance and not restarting
    until: highest_chance_over_burning < alert_soon_chance or missing(highest_chance_over_burning)
    clear_after: alert_clear min
    then: alert_over_burning_ahead
    because: The forecast expects over-burning.

  - id: alert-sensor
    when: failed_sensors > 0 and not missing(hottest_c)
    for: alert_delay min
    until: not stopped or failed_sensors = 0
    clear_after: alert_clear min
    then: alert_sensor_failed
    priority: low
    because: A thermocouple has failed.

  - id: alert-wrong-unit
    when: wrong_units > 0
    for: 2 min
    clear_after: 2 min
    then: alert_wrong_unit
    priority: high
    because: >-
      A signal has switched to another unit, and is not used. Have it switched back, or give it a
      scale in strand.yaml.

  - id: alert-burns-on
    when: burns_on and stopped
    then: alert_check_speed
    because: The speed says that the strand stands, but the bed burns on. Check the speed and its unit.

  - id: alert-stop-unconfirmed
    when: bed_stands
    then: alert_stop_unconfirmed
    because: Only the cooling bed shows this stop. If the strand runs, check the fuel and the ignition.

  - id: speed-is-sent
    when: not missing(speed)
    clear_after: 24 h
    then: speed_is_sent
    because: A speed has been read within the last day.

  - id: alert-speed-lost
    when: speed_is_sent and missing(speed) and wrong_units = 0 and not alert_no_state
    for: alert_delay min
    then: alert_speed_lost
    because: There is no good reading of the speed, so moves cannot be seen, and a stop is seen late.

  - id: alert-sides
    when: sides_disagree and not stopped
    for: alert_delay min
    clear_after: alert_clear min
    then: alert_sides_disagree
    because: The two sides burn through unusually far apart.

  # The time for which the feed was dead counts too.
  - id: alert-no-state
    when: state = unknown and not stopped and unknown_min >= alert_delay
    clear_after: alert_clear min
    then: alert_no_state
    priority: high
    because: The readings give no state that can be trusted.

  - id: alert-unknown-grade
    when: unknown_word and not stopped
    for: alert_delay min
    then: alert_unknown_grade
    because: >-
      The grade is not being sent, or thresholds.yaml does not list it, so the plain thresholds are
      used.
    source: Model-written.

  # Early warnings. On a strand that lacks a rule's signal, the rule stays silent.
  # Two averages are compared, because one reading is too noisy, and only 3 hours after a stop.

  - id: alert-drifting-late
    when: >-
      average(btp_box, 30 min) > max(average(btp_box, 3 h), (btp_low + btp_high) / 2) + drift_box
      and watched_min >= 180
    clear_after: 30 min
    then: alert_btp_drifting
    priority: low
    because: >-
      BTP is drifting later. It was at {average(btp_box, 30 min)} in the last half hour, and at
      {average(btp_box, 3 h)} over 3 hours. Check the moisture and the mix.
    source: Model-written.

  - id: alert-drifting-early
    when: >-
      average(btp_box, 30 min) < min(average(btp_box, 3 h), (btp_low + btp_high) / 2) - drift_box
      and watched_min >= 180
    clear_after: 30 min
    then: alert_btp_drifting
    priority: low
    because: >-
      BTP is drifting earlier. It was at {average(btp_box, 30 min)} in the last half hour, and at
      {average(btp_box, 3 h)} over 3 hours. Check the moisture and the mix.
    source: Model-written.

  - id: alert-permeability
    when: >-
      average(permeability, 30 min) < (1 - permeability_drop) * average(permeability, 3 h)
      and watched_min >= 180
    clear_after: 30 min
    then: alert_permeability_falling
    because: The bed lets less air through than in the last hours. Check the moisture and the fines.
    source: Model-written.

  - id: alert-dew-point
    when: main_temp < acid_dew_point + dew_margin and not stopped and not restarting
    for: alert_delay min
    clear_after: alert_clear min
    then: alert_dew_point
    because: >-
      The main duct has come near the acid dew point, where it corrodes. It is now at {main_temp}.
    source: Model-written.

  - id: alert-ignition
    when: ignition_temp < weak_ignition and not stopped and not restarting
    for: 5 min
    clear_after: alert_clear min
    then: alert_ignition_weak
    priority: high
    because: Ignition has been weak. The hood is now at {ignition_temp}. Check the gas and the air.
    source: Model-written.

  - id: alert-leak
    when: dip_c > leak_dip and not stopped and not restarting
    for: 30 min
    clear_after: 30 min
    then: alert_box_leaking
    priority: low
    because: >-
      A wind box has been colder than both of its neighbours, now box {dip_box} by {dip_c}. Look for
      an air leak, and check its thermocouple.
    source: Model-written.

  # A few minutes inside the band, or a stop, do not show that the band fits.

  - id: mostly-under
    when: state = under_burning
    clear_after: 5 min
    then: mostly_under
    because: The strand is under-burning, or was a moment ago.

  - id: mostly-over
    when: state = over_burning
    clear_after: 5 min
    then: mostly_over
    because: The strand is over-burning, or was a moment ago.

  - id: alert-always-under
    when: mostly_under
    for: doubt_thresholds_after h
    until: state != unknown and not restarting
    clear_after: 30 min
    then: alert_check_thresholds
    because: The strand has been under-burning for hours on end. Are btp_high and btt_low right?

  - id: alert-always-over
    when: mostly_over
    for: doubt_thresholds_after h
    until: state != unknown and not restarting
    clear_after: 30 min
    then: alert_check_thresholds
    because: The strand has been over-burning for hours on end. Is btp_low right?

invariants:
  - id: never-later-when-late
    never: >-
      btp_box > btp_high and (move_speed = raise or move_draught = lower or move_bed_depth = raise)
    because: A late strand must not be made later.

  - id: never-earlier-when-early
    never: >-
      btp_box < btp_low and (move_speed = lower or move_draught = raise or move_bed_depth = lower)
    because: An early strand must not be made earlier, even when it is also cold.

  - id: held-means-held
    never: hold_moves and (move_speed != none or move_draught != none or move_bed_depth != none)
    because: A diagnosis that holds the moves takes their place.

# Written with the thresholds' names, so that they still hold when a threshold is moved.
# Each step keeps the readings of the one before, but for those that it gives.
examples:
  - name: quality is estimated only in the normal state, and not on a restart
    steps:
      - {given: {state: normal}, expect: {quality_gate: true, hold_moves: false}}
      - {given: {restarting: true}, expect: {quality_gate: false, hold_moves: true}}
      - {given: {state: over_burning, restarting: false}, expect: {quality_gate: false}}

  - name: a late strand is slowed down, then given more air, then a thinner bed
    given: {state: under_burning, btp_box: btp_low, settling_box: btp_high + 1, speed: 2,
            watched_min: advice_warm_up, since_move_min: move_wait,
            since_later_advice_min: advice_hold,
            can_lower_speed: true, can_raise_draught: true, can_lower_bed_depth: true}
    expect: {move_speed: lower, move_draught: none, diagnosis_moves_unseen: false,
             aim_box: (btp_low + btp_high) / 2 - move_overshoot * ((btp_high - btp_low) / 2 + 1)}
    steps:
      - {given: {speed: missing}, expect: {diagnosis_moves_unseen: true}}
      - given: {can_lower_speed: false}
        expect: {move_speed: none, move_draught: raise, diagnosis_out_of_room: false,
                 aim_box: (btp_low + btp_high) / 2 - move_overshoot * ((btp_high - btp_low) / 2 + 1)}
      - given: {can_raise_draught: false}
        expect: {move_draught: none, move_bed_depth: lower, aim_box: (btp_low + btp_high) / 2}
      - given: {can_lower_bed_depth: false}
        expect: {move_bed_depth: none, diagnosis_out_of_room: true}
      - {given: {since_later_advice_min: advice_hold - 1}, expect: {needs_earlier: false}}
      - {given: {since_move_min: move_wait - 1}, expect: {hold_moves: true}}

  - name: an early strand is sped up, then given less air, then a deeper bed
    given: {state: over_burning, btp_box: btp_high, settling_box: btp_low - 1, btt_c: btt_low,
            not_burnt_through: false, since_earlier_advice_min: advice_hold,
            can_raise_speed: true, can_lower_draught: true, can_raise_bed_depth: true}
    expect: {move_speed: raise, move_draught: none,
             aim_box: (btp_low + btp_high) / 2 + move_overshoot * ((btp_high - btp_low) / 2 + 1)}
    steps:
      - given: {can_raise_speed: false}
        expect: {move_speed: none, move_draught: lower, diagnosis_out_of_room: false,
                 aim_box: (btp_low + btp_high) / 2 + move_overshoot * ((btp_high - btp_low) / 2 + 1)}
      - given: {can_lower_draught: false}
        expect: {move_draught: none, move_bed_depth: raise, aim_box: (btp_low + btp_high) / 2}
      - given: {can_raise_bed_depth: false}
        expect: {move_bed_depth: none, diagnosis_out_of_room: true}
      - {given: {since_earlier_advice_min: advice_hold - 1}, expect: {needs_later: false}}

  - name: a BTP just inside the late edge is moved once it has been watched, until it is well inside
    given: {settling_box: btp_high, watched_min: advice_warm_up - 1, not_burnt_through: false}
    expect: {settling_late: false}
    steps:
      - given: {settling_box: btp_high - move_margin * (btp_high - btp_low),
                watched_min: advice_warm_up}
        expect: {settling_late: false}
      - {given: {settling_box: btp_high - move_margin * (btp_high - btp_low) + 0.001}}
      - given: {settling_box: btp_high - move_release * (btp_high - btp_low)}
        expect: {settling_late: true}
      - {given: {settling_box: btp_low - 1, pending_m: 0}, expect: {settling_late: false}}
      - given: {not_burnt_through: true, pending_m: -noticeable_move}
        expect: {settling_late: false}
      - {given: {pending_m: 1}, expect: {settling_late: true}}

  - name: likewise at the early edge
    given: {settling_box: btp_low, watched_min: advice_warm_up - 1}
    expect: {settling_early: false}
    steps:
      - given: {settling_box: btp_low + move_margin * (btp_high - btp_low),
                watched_min: advice_warm_up}
        expect: {settling_early: false}
      - {given: {settling_box: btp_low + move_margin * (btp_high - btp_low) - 0.001}}
      - given: {settling_box: btp_low + move_release * (btp_high - btp_low)}
        expect: {settling_early: true}
      - {given: {settling_box: btp_high + 1}, expect: {settling_early: false}}

  - name: outside the band, a BTP that will come back by itself is left alone
    given: {state: under_burning, settling_box: (btp_low + btp_high) / 2, not_burnt_through: false,
            watched_min: advice_warm_up - 1, speed: 2}
    steps:
      - given: {btp_box: btp_high + 0.1, pending_m: -noticeable_move - 0.1}
        expect: {diagnosis_move_under_way: true, diagnosis_passing: false}
      - given: {pending_m: -noticeable_move}
        expect: {diagnosis_move_under_way: false, diagnosis_passing: true}
      - {given: {btp_box: btp_high}, expect: {diagnosis_passing: false}}
      - {given: {pending_m: -noticeable_move - 0.1}, expect: {diagnosis_move_under_way: false}}
      - given: {btp_box: btp_low - 0.1, pending_m: noticeable_move + 0.1}
        expect: {diagnosis_move_under_way: true, diagnosis_passing: false}
      - given: {pending_m: noticeable_move}
        expect: {diagnosis_move_under_way: false, diagnosis_passing: true}
      - {given: {btp_box: btp_low}, expect: {diagnosis_passing: false}}
      - {given: {pending_m: noticeable_move + 0.1}, expect: {diagnosis_move_under_way: false}}

  - name: a cold bed gets a diagnosis, and if it is early too, no move
    given: {state: under_burning}
    steps:
      - {given: {btp_box: btp_low - 0.1, btt_c: btt_low}, expect: {hold_moves: false}}
      - {given: {btp_box: btp_high}, expect: {diagnosis_cold: false}}
      - {given: {btt_c: btt_low - 1}, expect: {diagnosis_cold: true}}
      - {given: {btp_box: btp_low}, expect: {diagnosis_cold: true, hold_moves: false}}
      - given: {btp_box: btp_low - 0.1}
        expect: {diagnosis_cold: false, diagnosis_early_and_cold: true, hold_moves: true}

  - name: doubts about the peak hold the moves, but a failed sensor elsewhere does not
    given: {state: normal, failed_sensors: 0, failed_near_peak: 0, side_lost: false,
            hottest_c: btt_low}
    expect: {diagnosis_sensor: false, hold_moves: false}
    steps:
      - {given: {failed_sensors: 1}, expect: {diagnosis_sensor: true, hold_moves: false}}
      - {given: {ambiguous_peak: true}, expect: {diagnosis_two_humps: true, hold_moves: true}}
      - given: {ambiguous_peak: false, sides_disagree: true}
        expect: {diagnosis_sides: true, hold_moves: true}
      - given: {sides_disagree: false, failed_near_peak: 1}
        expect: {diagnosis_sensor_at_peak: true, diagnosis_sensor: false, hold_moves: true}

  - name: the late and hot alerts wait, and clear only well inside their limits
    given: {state: normal, btp_box: btp_high, btt_c: btt_hot + alert_deadband_c}
    steps:
      - {after: alert_delay min, expect: {alert_late: false, alert_hot: false}}
      - {given: {btp_box: btp_high + 0.01, btt_c: btt_hot + alert_deadband_c + 1}}
      - {after: alert_delay min, expect: {alert_late: true, alert_hot: true}}
      - {given: {btp_box: btp_high - alert_deadband_box, btt_c: btt_hot}}
      - {after: alert_clear min, expect: {alert_late: true, alert_hot: true}}
      - {given: {btp_box: btp_high - alert_deadband_box - 0.01, btt_c: btt_hot - 1}}
      - {after: alert_clear min, expect: {alert_late: false, alert_hot: false}}

  - name: so do the early and cold alerts
    given: {state: normal, btp_box: btp_low, btt_c: btt_low}
    steps:
      - {after: alert_delay min, expect: {alert_early: false, alert_cold: false}}
      - {given: {btp_box: btp_low - 0.01, btt_c: btt_low - 1}}
      - {after: alert_delay min, expect: {alert_early: true, alert_cold: true}}
      - {given: {btp_box: btp_low + alert_deadband_box, btt_c: btt_low + alert_deadband_c}}
      - {after: alert_clear min, expect: {alert_early: true, alert_cold: true}}
      - {given: {btp_box: btp_high + alert_deadband_box, btt_c: btt_hot + alert_deadband_c}}
      - {after: alert_clear min, expect: {alert_early: false, alert_cold: false}}

  - name: a forecast of under-burning is announced until it fades
    given: {state: normal, highest_chance_under_burning: alert_chance - 0.01,
            soon_chance_under_burning: alert_soon_chance - 0.01}
    expect: {alert_under_burning_ahead: false}
    steps:
      - given: {highest_chance_under_burning: alert_chance}
        expect: {alert_under_burning_ahead: true}
      - {given: {highest_chance_under_burning: alert_soon_chance}}
      - {after: alert_clear min, expect: {alert_under_burning_ahead: true}}
      - {given: {highest_chance_under_burning: 0, soon_chance_under_burning: 0}}
      - {after: alert_clear min, expect: {alert_under_burning_ahead: false}}
      - given: {highest_chance_under_burning: alert_soon_chance,
                soon_chance_under_burning: alert_soon_chance}
        expect: {alert_under_burning_ahead: true}

  - name: a forecast of over-burning is announced until it fades
    given: {state: normal, highest_chance_over_burning: alert_chance - 0.01,
            soon_chance_over_burning: alert_soon_chance - 0.01}
    expect: {alert_over_burning_ahead: false}
    steps:
      - given: {highest_chance_over_burning: alert_chance}
        expect: {alert_over_burning_ahead: true}
      - {given: {highest_chance_over_burning: alert_soon_chance}}
      - {after: alert_clear min, expect: {alert_over_burning_ahead: true}}
      - {given: {highest_chance_over_burning: 0, soon_chance_over_burning: 0}}
      - {after: alert_clear min, expect: {alert_over_burning_ahead: false}}
      - given: {highest_chance_over_burning: alert_soon_chance,
                soon_chance_over_burning: alert_soon_chance}
        expect: {alert_over_burning_ahead: true}

  - name: lasting trouble with the readings raises alerts
    given: {state: normal, failed_sensors: 0, hottest_c: btt_low}
    steps:
      - after: alert_delay min
        expect: {alert_sensor_failed: false, alert_sides_disagree: false, alert_no_state: false}
      - {given: {state: unknown, failed_sensors: 1, sides_disagree: true, unknown_min: 0}}
      - after: alert_delay min
        given: {unknown_min: alert_delay}
        expect: {alert_sensor_failed: true, alert_sides_disagree: true, alert_no_state: true}

  - name: hours of under-burning cast doubt on the thresholds
    given: {state: under_burning, not_burnt_through: false}
    steps:
      - after: doubt_thresholds_after h
        expect: {alert_check_thresholds: true, hold_moves: true, alert_not_burnt_through: false}
      - {given: {not_burnt_through: true}, expect: {hold_moves: false}}
      - {after: 2 min, expect: {alert_not_burnt_through: true}}

  - name: so do hours of over-burning
    given: {state: over_burning}
    steps:
      - {after: doubt_thresholds_after h, expect: {alert_check_thresholds: true}}

  - name: a late strand is told why it waits, just after the opposite advice
    given: {btp_box: btp_high + 0.01, settling_box: btp_high + 1,
            since_later_advice_min: advice_hold - 1}
    expect: {diagnosis_swung: true}
    steps:
      - {given: {since_later_advice_min: advice_hold}, expect: {diagnosis_swung: false}}
      - {given: {since_later_advice_min: 0, btp_box: btp_high}, expect: {diagnosis_swung: false}}

  - name: and so is an early one
    given: {btp_box: btp_low - 0.01, settling_box: btp_low - 1,
            since_earlier_advice_min: advice_hold - 1}
    expect: {diagnosis_swung: true}
    steps:
      - {given: {since_earlier_advice_min: advice_hold}, expect: {diagnosis_swung: false}}
      - {given: {since_earlier_advice_min: 0, btp_box: btp_low}, expect: {diagnosis_swung: false}}

  - name: with no speed, an advised move is taken as made
    given: {state: under_burning, btp_box: btp_high + 0.1, settling_box: (btp_low + btp_high) / 2,
            pending_m: -noticeable_move - 1, not_burnt_through: false, watched_min: 0}
    expect: {diagnosis_taken_as_made: true, diagnosis_move_under_way: false}
    steps:
      - {given: {settling_box: missing}, expect: {diagnosis_bed_not_renewed: true}}

  - name: a move that was taken as made is remembered for an hour
    given: {pending_m: -noticeable_move}
    expect: {presumed_earlier: false, presumed_later: false}
    steps:
      - {given: {pending_m: -noticeable_move - 0.01}, expect: {presumed_earlier: true}}
      - {given: {pending_m: noticeable_move + 0.01}, expect: {presumed_later: true}}
      - {after: 1 h, expect: {presumed_earlier: false}}

  - name: a severe excursion alerts at once
    given: {state: under_burning, btp_box: btp_high + severe_box, btt_c: btt_low - severe_c,
            sudden: false}
    expect: {alert_late: false, alert_cold: false}
    steps:
      - given: {btp_box: btp_high + severe_box + 0.01, btt_c: btt_low - severe_c - 1}
        expect: {alert_late: true, alert_cold: true}
      - given: {btp_box: btp_low - severe_box - 0.01, btt_c: btt_hot + severe_c + 1}
        expect: {alert_early: true, alert_hot: false}
      - {after: 1 min, expect: {alert_hot: true}}

  - name: but a peak that has jumped to another box must stay there
    given: {state: under_burning, btp_box: btp_high + severe_box + 0.01, peak_rise_c: 200,
            sudden: true}
    steps:
      - {after: 1 min, given: {sudden: false}, expect: {alert_late: false, peak_jumped: true}}
      - {after: 2 min, expect: {alert_late: true}}

  - name: with no peak, nothing is said of where a failed thermocouple lies
    given: {state: unknown, untrusted: true, failed_sensors: 5, hottest_c: cold_peak}
    expect: {diagnosis_sensors_lost: true, diagnosis_no_temperatures: false}
    steps:
      - given: {hottest_c: missing, wrong_units: 5}
        expect: {diagnosis_sensors_lost: false, diagnosis_no_temperatures: true}
      - {after: 2 min, expect: {alert_wrong_unit: true}}
      - {after: alert_delay min, expect: {alert_sensor_failed: false}}

  - name: a grade that the thresholds do not list is reported, but not during a stop
    given: {unknown_word: true, stopped: true}
    steps:
      - {after: alert_delay min, expect: {alert_unknown_grade: false}}
      - {given: {stopped: false}}
      - {after: alert_delay min, expect: {alert_unknown_grade: true}}

  - name: BTP drifts when its last half hour is later than its last hours, and than the band's middle
    given:
      watched_min: 180
      average(btp_box, 3 h): (btp_low + btp_high) / 2
      average(btp_box, 30 min): (btp_low + btp_high) / 2 + drift_box
    expect: {alert_btp_drifting: false}
    steps:
      - given:
          average(btp_box, 3 h): btp_low - 2 * drift_box
        expect: {alert_btp_drifting: false}
      - given:
          average(btp_box, 30 min): (btp_low + btp_high) / 2 + drift_box + 0.01
        expect: {alert_btp_drifting: true}

  - name: and likewise earlier
    given:
      watched_min: 180
      average(btp_box, 3 h): btp_high + 2 * drift_box
      average(btp_box, 30 min): (btp_low + btp_high) / 2 - drift_box
    expect: {alert_btp_drifting: false}
    steps:
      - given:
          average(btp_box, 30 min): (btp_low + btp_high) / 2 - drift_box - 0.01
        expect: {alert_btp_drifting: true}

  - name: permeability that falls is reported once it shows in the half hour's average
    given: {permeability: 100, watched_min: 180}
    steps:
      - {after: 1 min, given: {permeability: 100 - 200 * permeability_drop}}
      - {after: 5 min, expect: {alert_permeability_falling: false}}
      - {after: 25 min, expect: {alert_permeability_falling: true}}

  - name: a cool duct, weak ignition and a cold box are reported only past their limits
    given: {main_temp: acid_dew_point + dew_margin, ignition_temp: weak_ignition, dip_c: leak_dip}
    steps:
      - after: 30 min
        expect: {alert_dew_point: false, alert_ignition_weak: false, alert_box_leaking: false}
      - given: {main_temp: acid_dew_point, ignition_temp: weak_ignition - 1, dip_c: leak_dip + 1}
      - {after: 5 min, expect: {alert_ignition_weak: true, alert_box_leaking: false}}
      - after: alert_delay + 25 min
        expect: {alert_dew_point: true, alert_box_leaking: true}

  - name: and not around a stop
    given: {main_temp: acid_dew_point, ignition_temp: weak_ignition - 1, dip_c: leak_dip + 1,
            stopped: true}
    steps:
      - after: alert_delay + 30 min
        expect: {alert_dew_point: false, alert_ignition_weak: false, alert_box_leaking: false}
      - {given: {stopped: false, restarting: true}}
      - after: alert_delay + 30 min
        expect: {alert_dew_point: false, alert_ignition_weak: false, alert_box_leaking: false}

  - name: a stop that the readings do not agree on raises an alert
    given: {state: unknown, stopped: true, burns_on: false, bed_stands: false}
    expect: {alert_check_speed: false, alert_stop_unconfirmed: false}
    steps:
      - {given: {burns_on: true}, expect: {alert_check_speed: true}}
      - {given: {burns_on: false, bed_stands: true}, expect: {alert_stop_unconfirmed: true}}

  - name: a speed that is lost raises an alert, but one that was never sent does not
    given: {state: under_burning, btp_box: btp_low - 1, btt_c: btt_low - 1, wrong_units: 0}
    steps:
      - {after: alert_delay min, expect: {alert_speed_lost: false, diagnosis_may_have_stopped: true}}
      - {given: {speed: 2}, expect: {diagnosis_may_have_stopped: false}}
      - {given: {speed: missing}}
      - {after: alert_delay min, expect: {alert_speed_lost: true}}

  - name: an alert of under-burning soon stays until every horizon is below its chance
    given: {state: normal, soon_chance_under_burning: alert_soon_chance,
            highest_chance_under_burning: alert_soon_chance}
    steps:
      - {expect: {alert_under_burning_ahead: true}}
      - {given: {soon_chance_under_burning: 0, state: unknown}}
      - {after: alert_clear min, expect: {alert_under_burning_ahead: true}}
      - {given: {highest_chance_under_burning: 0}}
      - {after: alert_clear min, expect: {alert_under_burning_ahead: false}}

  - name: an alert of over-burning soon stays until every horizon is below its chance
    given: {state: normal, soon_chance_over_burning: alert_soon_chance,
            highest_chance_over_burning: alert_soon_chance}
    steps:
      - {expect: {alert_over_burning_ahead: true}}
      - {given: {soon_chance_over_burning: 0, state: unknown}}
      - {after: alert_clear min, expect: {alert_over_burning_ahead: true}}
      - {given: {highest_chance_over_burning: 0}}
      - {after: alert_clear min, expect: {alert_over_burning_ahead: false}}

  - name: nothing drifts or falls in the first 3 hours after a stop
    given:
      watched_min: 179
      average(permeability, 3 h): 1
      average(permeability, 30 min): 0
      average(btp_box, 3 h): btp_low
      average(btp_box, 30 min): btp_high + drift_box + 0.01
    expect: {alert_btp_drifting: false, alert_permeability_falling: false}
    steps:
      - given:
          average(btp_box, 30 min): btp_low - drift_box - 0.01
        expect: {alert_btp_drifting: false}
      - given:
          watched_min: 181
          average(permeability, 30 min): 1 - permeability_drop
        expect: {alert_btp_drifting: true, alert_permeability_falling: false}

  - name: readings right on the severe limits, and in the right unit, raise no alert at once
    given: {btp_box: btp_low - severe_box, btt_c: btt_hot + severe_c, wrong_units: 0, sudden: false}
    steps:
      - after: min(2, alert_delay / 2) min
        expect: {alert_early: false, alert_hot: false, alert_wrong_unit: false}

  - name: a bed is said to be unrenewed only outside the band, and while it cannot be followed
    given: {btp_box: btp_high}
    expect: {diagnosis_bed_not_renewed: false}
    steps:
      - {given: {btp_box: btp_low}, expect: {diagnosis_bed_not_renewed: false}}
      - {given: {btp_box: btp_low - 0.01}, expect: {diagnosis_bed_not_renewed: true}}
      - {given: {restarting: true}, expect: {diagnosis_bed_not_renewed: false}}

  - name: no thermocouple is blamed unless one has failed
    given: {untrusted: true, failed_sensors: 0}
    expect: {diagnosis_no_temperatures: false}
    steps:
      - {given: {hottest_c: btt_low}, expect: {diagnosis_sensors_lost: false}}

# What operators are told, and whether the quality advisors are asked.
#
# A move:       conclude move_speed, move_draught or move_bed_depth, as raise or lower. It is sized
#               to make BTP settle at aim_box, within the limits under `controls` in strand.yaml.
# A diagnosis:  conclude any name that starts with diagnosis_. Add hold_moves to stop the moves.
# An alert:     conclude any name that starts with alert_.
#
# The operator reads the rule's `because`. The burn-through paper advises on fan volume and bed
# depth, but does not give its rules: these are model-written.
format: 1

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

  - id: needs-earlier
    when: >-
      settling_late and not settling_early and not hold_moves and btp_box >= btp_low
      and since_later_advice_min >= advice_hold
    then: needs_earlier
    because: The bed needs more time or more air to burn through.

  - id: needs-later
    when: >-
      settling_early and not settling_late and not hold_moves and btp_box <= btp_high
      and btt_c >= btt_low and not not_burnt_through and since_earlier_advice_min >= advice_hold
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
    when: failed_near_peak > 0 or side_lost
    clear_after: 3 min
    then: [diagnosis_sensor_at_peak, hold_moves]
    because: A thermocouple near the peak has failed, so BTP is an estimate. Have it repaired.

  - id: failed-elsewhere
    when: failed_sensors > 0 and failed_near_peak = 0 and not side_lost
    then: diagnosis_sensor
    because: A thermocouple has failed, away from the peak. BTP does not depend on it.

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

  - id: passing
    when: >-
      abs(pending_m) <= noticeable_move and not hold_moves
      and ((btp_box > btp_high and not settling_late) or (btp_box < btp_low and not settling_early))
    then: diagnosis_passing
    because: BTP is outside its band, but is expected to come back without a move.

  - id: moves-unseen
    when: move_speed != none and missing(speed) and watched_min >= advice_warm_up
    then: diagnosis_moves_unseen
    because: >-
      The speed is not being sent, so a move cannot be allowed for. If you have made one within the
      last half hour, wait for it.

  - id: out-of-room
    when: >-
      (needs_earlier and not (can_lower_speed or can_raise_draught or can_lower_bed_depth))
      or (needs_later and not (can_raise_speed or can_lower_draught or can_raise_bed_depth))
    then: diagnosis_out_of_room
    because: BTP needs moving, but every control is at its limit. Check the moisture and the mix.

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

  - id: alert-not-burnt-through
    when: not_burnt_through and state = under_burning
    for: 2 min
    clear_after: alert_clear min
    then: alert_not_burnt_through
    because: The bed leaves the strand before it has burnt through.

  - id: alert-under-burning-ahead
    when: state = normal and chance_under_burning >= alert_chance
    for: 2 min
    until: >-
      state != normal or chance_under_burning < alert_chance / 2 or missing(chance_under_burning)
    clear_after: alert_clear min
    then: alert_under_burning_ahead
    because: The forecast expects under-burning.

  - id: alert-sensor
    when: failed_sensors > 0
    for: alert_delay min
    clear_after: alert_clear min
    then: alert_sensor_failed
    because: A thermocouple has failed.

  - id: alert-sides
    when: sides_disagree and not stopped
    for: alert_delay min
    clear_after: alert_clear min
    then: alert_sides_disagree
    because: The two sides burn through unusually far apart.

  - id: alert-no-state
    when: state = unknown and not stopped
    for: alert_delay min
    clear_after: alert_clear min
    then: alert_no_state
    because: The readings give no state that can be trusted.

  - id: alert-always-under
    when: state = under_burning
    for: doubt_thresholds_after h
    clear_after: 30 min
    then: alert_check_thresholds
    because: The strand has been under-burning for hours on end. Are btp_high and btt_low right?

  - id: alert-always-over
    when: state = over_burning
    for: doubt_thresholds_after h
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

examples:
  - name: a late strand is slowed down, and gets no quality estimate
    given: {state: under_burning, btp_box: btp_high + 0.5, settling_box: btp_high + 0.5,
            btt_c: btt_low, since_later_advice_min: advice_hold, can_lower_speed: true}
    expect: {move_speed: lower, move_draught: none, quality_gate: false}

  - name: at the lowest speed, the draught is raised
    given: {state: under_burning, btp_box: btp_high + 0.5, settling_box: btp_high + 0.5,
            btt_c: btt_low, since_later_advice_min: advice_hold, can_lower_speed: false,
            can_raise_draught: true}
    expect: {move_speed: none, move_draught: raise}

  - name: early and cold gets a diagnosis in place of a move
    given: {state: under_burning, btp_box: btp_low - 0.5, settling_box: btp_low - 0.5,
            btt_c: btt_low - 1, since_earlier_advice_min: advice_hold, can_raise_speed: true}
    expect: {diagnosis_early_and_cold: true, move_speed: none}

  - name: the late alert waits, and then outlasts a dip just inside the band
    given: {state: under_burning, btp_box: btp_high + 0.5}
    expect: {alert_late: false}
    steps:
      - {after: alert_delay min, expect: {alert_late: true}}
      - {after: 1 min, given: {state: normal, btp_box: btp_high}}
      - {after: alert_clear min, expect: {alert_late: true, quality_gate: true}}

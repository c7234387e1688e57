# Is the strand running, and can its measurement be trusted?
#
# When a rule here concludes `stopped` or `untrusted`, the state is unknown and that rule is given
# as the reason. The papers have no such rules: these are model-written.
format: 1

rules:
  - id: strand-stopped
    when: speed < stopped_speed
    then: stopped
    because: The strand is stopped.

  - id: no-peak
    when: missing(btp_m) and missing(btt_c)
    then: untrusted
    because: No burn-through peak can be found in the readings.

  - id: cold-profile
    when: peak_rise_c < least_peak_rise or (not missing(peak_rise_c) and btt_c < cold_peak)
    then: untrusted
    because: The boxes are cold, with no real peak.

  - id: peak-sensors-failed
    when: failed_near_peak > most_failed_near_peak
    then: untrusted
    because: Too many thermocouples around the peak have failed.

  # Past btp_high the bed is late wherever the peak is, so there the lower bound is enough.
  - id: peak-out-of-sight
    when: peak_past_sensors and btp_box <= btp_high
    then: untrusted
    because: The last working thermocouple is the hottest, so the peak could be anywhere after it.

  - id: lately-stopped
    when: stopped
    clear_after: 30 min
    then: lately_stopped
    because: The strand has stood still within the last half hour.

  - id: restarting
    when: lately_stopped and not stopped
    then: restarting
    because: The strand is restarting, and the bed on it has burnt for longer than usual.

  - id: two-humps
    when: rival_drop_c <= rival_drop and rival_distance_m > rival_distance
    then: ambiguous_peak
    because: The profile has two humps of nearly one height; BTP stays with the nearer one.

  - id: sides-disagree
    when: side_gap_m > side_gap
    for: 3 min
    clear_after: 5 min
    then: sides_disagree
    because: The two sides burn through much further apart than they usually do.

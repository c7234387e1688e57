# Which forecast to believe. This file runs once for each horizon.
#
# The model's value stands unless a rule overrides it. A rule may also widen the intervals, or
# withhold the forecast. The burn-through paper does not give its rules: these are model-written,
# and `sinterwise backtest` shows what each one gains or costs on your strand.
format: 1

rules:
  - id: btp-validated
    when: not missing(btp_m_model)
    then: btp_m_final = btp_m_model
    because: Nothing speaks against the model's BTP.

  - id: btt-validated
    when: not missing(btt_c_model)
    then: btt_c_final = btt_c_model
    because: Nothing speaks against the model's BTT.

  - id: nothing-to-forecast-from
    when: state = unknown or missing(btp_m) or missing(btt_c)
    then: withheld
    because: A forecast needs a running strand, with a BTP and a BTT that can be trusted.

  # Doubts about the model.

  - id: btp-lately-worse
    when: btp_error_ratio > 1.1
    then: btp_m_final = btp_m_naive + (btp_m_model - btp_m_naive) / 2
    overrides: [btp-validated]
    because: The model has lately forecast BTP worse than the naive forecast, so they are averaged.

  - id: btt-lately-worse
    when: btt_error_ratio > 1.1
    then: btt_c_final = btt_c_naive + (btt_c_model - btt_c_naive) / 2
    overrides: [btt-validated]
    because: The model has lately forecast BTT worse than the naive forecast, so they are averaged.

  - id: unlike-training
    when: >-
      novelty > 3
      and (missing(btp_error_ratio) or btp_error_ratio > 1 or btt_error_ratio > 1)
    then: [btp_m_final = btp_m_naive, btt_c_final = btt_c_naive, widen = 1.5]
    overrides: [btp-validated, btt-validated, btp-lately-worse, btt-lately-worse,
                sensors-out, doubtful-peak]
    because: >-
      The readings are unlike any in training, and the model has not shown that it copes with them,
      so the naive forecast is given.

  # What cannot happen.

  - id: btp-impossible
    when: >-
      btp_m_model < 0
      or min(abs(btp_m_model - btp_m), abs(btp_m_model - btp_m_average)) > 10
    then: btp_m_final = btp_m_naive
    overrides: [btp-validated, btp-lately-worse, unlike-training, btp-past-the-end]
    because: BTP cannot move as far as the model says, so the naive forecast is given.

  - id: btt-impossible
    when: >-
      btt_c_model < 0
      or min(abs(btt_c_model - btt_c), abs(btt_c_model - btt_c_average)) > 150
    then: btt_c_final = btt_c_naive
    overrides: [btt-validated, btt-lately-worse, unlike-training]
    because: BTT cannot move as far as the model says, so the naive forecast is given.

  - id: btp-past-the-end
    when: btp_m_model > strand_length_m
    then: btp_m_final = strand_length_m
    overrides: [btp-validated, btp-lately-worse, unlike-training]
    because: The model's BTP lies past the last box, so the end of the strand is given.

  # Doubts about the readings.

  - id: restart
    when: restarting and state != unknown
    then: [btp_m_final = btp_m, btt_c_final = btt_c, widen = 4]
    overrides: [btp-validated, btt-validated, btp-lately-worse, btt-lately-worse, unlike-training,
                btp-impossible, btt-impossible, btp-past-the-end, sensors-out, doubtful-peak]
    because: The model knows only a running strand, so after a stop the present values are given.

  - id: sensors-out
    when: failed_sensors > 0
    then: widen = 1.05 + 0.1 * failed_near_peak
    because: Some thermocouples have failed and are estimated, so the intervals are wider.

  - id: doubtful-peak
    when: ambiguous_peak or sides_disagree or side_lost
    then: widen = 1.5
    overrides: [sensors-out]
    because: The peak is ambiguous, or the sides do not confirm each other, so the intervals are wider.

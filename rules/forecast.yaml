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
    overrides: [btp-lately-worse, btt-lately-worse, sensors-out, doubtful-peak, restart]
    because: A forecast needs a running strand, with a BTP and a BTT that can be trusted.

  - id: bed-not-settled
    when: restarting and novelty > most_novelty
    then: withheld
    overrides: [restart]
    because: The bed has not settled since the stop, and is unlike any that the model knows.

  # A model that is in doubt.

  - id: btp-lately-worse
    when: btp_error_ratio > worse_than_naive
    then: btp_m_final = (btp_m_model + btp_m_naive) / 2
    overrides: [btp-validated]
    because: The model has lately forecast BTP worse than the naive forecast, so they are averaged.

  - id: btt-lately-worse
    when: btt_error_ratio > worse_than_naive
    then: btt_c_final = (btt_c_model + btt_c_naive) / 2
    overrides: [btt-validated]
    because: The model has lately forecast BTT worse than the naive forecast, so they are averaged.

  - id: unlike-training
    when: novelty > most_novelty and not restarting
    then: unfamiliar
    because: The readings lie far outside those that the model was trained on.

  - id: btp-unproven
    when: unfamiliar and (missing(btp_error_ratio) or btp_error_ratio > 1)
    then: btp_m_final = btp_m_naive
    overrides: [btp-validated, btp-lately-worse]
    because: The model has not shown that it copes with such readings, so the naive BTP is given.

  - id: btt-unproven
    when: unfamiliar and (missing(btt_error_ratio) or btt_error_ratio > 1)
    then: btt_c_final = btt_c_naive
    overrides: [btt-validated, btt-lately-worse]
    because: The model has not shown that it copes with such readings, so the naive BTT is given.

  # What cannot happen. A return towards the average, however long, is no jump.

  - id: btp-impossible
    when: >-
      btp_m_model < 0
      or min(abs(btp_m_model - btp_m), abs(btp_m_model - btp_m_average)) > largest_btp_jump
    then: btp_m_final = btp_m_naive
    overrides: [btp-validated, btp-lately-worse, btp-unproven, btp-past-the-end]
    because: BTP cannot move as far as the model says, so the naive forecast is given.

  - id: btt-impossible
    when: >-
      btt_c_model < 0
      or min(abs(btt_c_model - btt_c), abs(btt_c_model - btt_c_average)) > largest_btt_jump
    then: btt_c_final = btt_c_naive
    overrides: [btt-validated, btt-lately-worse, btt-unproven]
    because: BTT cannot move as far as the model says, so the naive forecast is given.

  - id: btp-past-the-end
    when: btp_m_model > strand_length_m
    then: btp_m_final = strand_length_m
    overrides: [btp-validated, btp-lately-worse, btp-unproven]
    because: The model's BTP lies past the last box, so the end of the strand is given.

  # Wider intervals. Each of these overrides the milder doubts above it.

  - id: sensors-out
    when: failed_sensors > 0
    then: widen = 1.05 + 0.1 * failed_near_peak
    because: Some thermocouples have failed and are estimated, so the intervals are wider.

  - id: doubtful-peak
    when: ambiguous_peak or sides_disagree or side_lost
    then: widen = 1.5
    overrides: [sensors-out]
    because: The peak is ambiguous, or one side does not confirm it, so the intervals are wider.

  - id: unfamiliar-readings
    when: unfamiliar
    then: widen = 2
    overrides: [sensors-out, doubtful-peak]
    because: The readings are unlike those of training, so the intervals are wider.

  - id: restart
    when: restarting
    then: widen = restart_widening
    overrides: [sensors-out, doubtful-peak]
    because: The model has learnt only from a settled strand, so the intervals are wider.

invariants:
  - id: on-the-strand
    always: 0 <= btp_m_final <= strand_length_m
    because: A final forecast lies on the strand.

  - id: never-narrower
    always: widen >= 1
    because: The intervals are fitted to cover 90%, and a rule can only have more doubt.

  - id: no-forecast-without-a-state
    never: state = unknown and not withheld
    because: A forecast from readings that cannot be trusted would be a made-up number.

# Each step keeps the readings of the one before, but for those that it gives.
examples:
  - name: a plausible forecast stands, unless the model has lately been worse than the naive one
    given: {state: normal, strand_length_m: 80, btp_m: 72, btp_m_model: 73, btp_m_naive: 71,
            btt_c: 340, btt_c_model: 350, btt_c_naive: 330, failed_sensors: 0, failed_near_peak: 0,
            btp_error_ratio: worse_than_naive, btt_error_ratio: worse_than_naive}
    expect: {btp_m_final: 73, btt_c_final: 350, widen: 1, withheld: false}
    steps:
      - given: {btp_error_ratio: worse_than_naive + 0.1, btt_error_ratio: worse_than_naive + 0.1}
        expect: {btp_m_final: 72, btt_c_final: 340}

  - name: on unfamiliar readings, the model must have proven itself
    given: {state: normal, strand_length_m: 80, btp_m: 72, btp_m_model: 73, btp_m_naive: 71,
            btt_c: 340, btt_c_model: 350, btt_c_naive: 330, novelty: most_novelty}
    expect: {btp_m_final: 73, btt_c_final: 350, widen: 1}
    steps:
      - given: {novelty: most_novelty + 1}
        expect: {btp_m_final: 71, btt_c_final: 330, widen: 2}
      - given: {btp_error_ratio: 0, btt_error_ratio: 0}
        expect: {btp_m_final: 73, btt_c_final: 350}

  - name: the largest jumps that are believed, and two that are not
    given: {state: normal, strand_length_m: 80, btp_m_model: 0, btp_m_naive: 71,
            btt_c_model: 0, btt_c_naive: 330}
    steps:
      - given: {btp_m: largest_btp_jump, btp_m_average: largest_btp_jump + 1,
                btt_c: largest_btt_jump, btt_c_average: largest_btt_jump + 1}
        expect: {btp_m_final: 0, btt_c_final: 0}
      - given: {btp_m: largest_btp_jump + 1, btt_c: largest_btt_jump + 1}
        expect: {btp_m_final: 71, btt_c_final: 330}

  - name: a BTP past the last box
    given: {state: under_burning, strand_length_m: 80, btp_m: 80, btp_m_model: 80.1, btt_c: 340}
    expect: {btp_m_final: 80}

  - name: each doubt about the readings widens the intervals more
    given: {state: normal, btp_m: 72, btt_c: 340, novelty: most_novelty}
    steps:
      - {given: {failed_sensors: 1, failed_near_peak: 1}, expect: {widen: 1.15}}
      - {given: {ambiguous_peak: true}, expect: {widen: 1.5}}
      - {given: {restarting: true}, expect: {widen: restart_widening, withheld: false}}
      - {given: {novelty: most_novelty + 1}, expect: {withheld: true}}

  - name: nothing is forecast without a state
    given: {state: unknown, btp_m: 72, btt_c: 340}
    expect: {withheld: true}

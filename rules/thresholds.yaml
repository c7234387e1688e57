# The numbers that the rules compare with. Change them here, then run `sinterwise rules check`.
format: 1

# The state. These are the quality paper's, for 22 boxes; `init` sets them for your strand.
btp_low: 20     # box. Before this, the bed burns through early.
btp_high: 21    # box. After this, it burns through late.
btt_low: 320    # °C. Below this, it burns too cold.
btt_hot: 360    # °C. Above this, it burns hot.

# Whether the strand runs, and its measurement can be trusted.
stopped_speed: 0.1        # m/min
creep_speed: 0.5          # m/min. `init` sets two fifths of your usual speed.
restart_wait: 45          # min after a stop, until the bed that stood on the strand has left it.
idle_draught: 0.5         # of the usual suction. With no speed, less than this shows a stop.
stop_cooling: 45          # °C in 15 min. With no speed, a very cold bed that cools faster stands.
doubt_stop_after: 25      # min for which a bed burns on in its place, though it is said to stand.
cold_peak: 150            # °C. A peak below this is no burn-through.
impossible_heat: 200      # °C above btt_hot. A hotter BTT is a fault of the readings.
least_peak_rise: 30       # °C above the coldest box.
most_failed_near_peak: 2  # sensors, of the five around the peak.
rival_drop: 10            # °C. A second hump within this of the first makes the peak ambiguous.
rival_distance: 5         # m. A second hump counts only if it is this far from the first.
side_gap: 3               # m beyond the usual difference between the sides.

# Which forecast to believe.
worse_than_naive: 1.1     # The model's recent mean squared error, over the naive forecast's.
most_novelty: 3           # How far readings may lie outside those of training, in usual variations.
largest_btp_jump: 10      # m, from both the present BTP and its 90-minute average.
largest_btt_jump: 150     # °C, from both the present BTT and its 90-minute average.
restart_widening: 4       # How much wider the intervals are after a stop.

# When to advise a move.
move_margin: 0.11         # of the band's width. A BTP that will settle this near an edge is moved.
move_release: 0.16        # of the band's width. A move is needed until BTP settles this far in.
move_overshoot: 0.4       # A move aims past the band's middle by this share of the way to it.
move_stands: 6            # min for which an advised move stands, unless it has become wrong.
move_wait: 10             # min after anyone's move, before the next is advised.
advice_hold: 20           # min after advice, before the opposite may be advised.
advice_warm_up: 10        # min of readings, before a move is advised inside the band.
noticeable_move: 0.3      # m of BTP still to come.
upset_share: 0.25         # of BTP. After a move with more effect, none is advised for a transit.
least_model_share: 0.25   # With this weight in the forecast, advice follows the GBDT's own BTP.

# Advice on the mix. There is none until you set an aim for your grade.
basicity_aim: 0           # CaO/SiO₂
feo_aim: 0                # %
mix_trigger: 1.1          # times the lab's noise. A mix that is this far from its aim is moved.
mix_delay: 3              # min for which the mix must be that far from its aim.
mix_wait: 20              # min after anyone's move of a flux or the coke, before its next.
mix_far: 0.3              # of a result. If new rates change it more, a feeder is doubted.
mix_results: 3            # lab results that must have checked the mass balance.
mix_results_last: 36      # h at most since the sample of the last such result.

# Alerts.
alert_delay: 10           # min for which a condition must last.
alert_clear: 10           # min for which a condition must be gone.
alert_deadband_box: 0.1   # box. How far inside its band BTP must return, to end an alert.
alert_deadband_c: 10      # °C. How far inside its limit BTT must return, to end an alert.
severe_box: 1             # box beyond the band, at which an alert does not wait.
severe_c: 40              # °C beyond the limit, at which an alert does not wait.
alert_chance: 0.5         # The probability at which any forecast announces an abnormal state.
alert_soon_chance: 0.3    # The same for the nearest forecast. Below this, an announcement ends.
doubt_thresholds_after: 3 # h in one abnormal state.
old_lab_result: 72        # h since the last lab sample, after which an estimate has a warning.

# Early warnings. These are model-written: set them for your plant.
drift_box: 0.5            # box. How far BTP of the last half hour may lie from that of 3 hours.
permeability_drop: 0.1    # The share by which permeability may fall in the same way.
acid_dew_point: 95        # °C, in the main duct. It rises with the sulphur of the mix.
dew_margin: 10            # °C above the dew point.
weak_ignition: 900        # °C
leak_dip: 15              # °C by which a box may be colder than both of its neighbours.

# The specification of the sinter. These never warn: set them for your grade.
tfe_min: 0           # %
tfe_max: 100         # %
basicity_min: 0      # CaO/SiO₂
basicity_max: 10
drum_index_min: 0    # %
feo_min: 0           # %
feo_max: 100         # %

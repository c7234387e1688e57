# The numbers that the rules compare with. Change them here, then run `sinterwise rules check`.
format: 1

# The state. These are the quality paper's, for 22 boxes; `init` sets them for your strand.
btp_low: 20     # box. Before this, the bed burns through early.
btp_high: 21    # box. After this, it burns through late.
btt_low: 320    # °C. Below this, it burns too cold.
btt_hot: 360    # °C. Above this, it burns hot.

# Whether the strand runs, and its measurement can be trusted.
stopped_speed: 0.1        # m/min
cold_peak: 150            # °C. A peak below this is no burn-through.
least_peak_rise: 30       # °C above the coldest box.
most_failed_near_peak: 2  # sensors, of the five around the peak.
rival_drop: 10            # °C. A second hump within this of the first makes the peak ambiguous,
rival_distance: 5         # m. if it is further from it than this.
side_gap: 3               # m beyond the usual difference between the sides.

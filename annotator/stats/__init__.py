"""Pure functions on counts and arrays.

Agreement: ratings, agreement, coincidences, label_sets, rater_pairs.
A model or a critic against people: scores, correction, ranking, calibration, triggering.
Experiments: paired, paired_intervals, paired_power, sign_flip, reliability, coordination.
Shared: proportions, jackknife.
"""

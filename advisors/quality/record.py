"""One target's lab results, each with what is known of the sinter that it was taken from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sinterwise.arrays import Flags, Floats, Ints, Records, float_fields, joined
from sinterwise.plant.lab import LabResult

KEPT_RESULTS, SPARE_RESULTS = 200, 16
"""An estimate rests on the newest results. Some more are kept, to replace any that is withdrawn."""

NOTES = float_fields("normal", "outside", "value", "half_width", "guess")
"""What was noted when a sample's sinter left the strand: 1 if the state was normal; the outside
estimate; the estimate that was given; and the simple guess."""


def no_notes(*shape: int) -> Records:
    return np.full((*shape, NOTES.itemsize // 8), np.nan).view(NOTES)[..., 0]


class LabRecord(NamedTuple):
    """One target's lab results. Each array has an entry for each; unknowns are NaN."""

    sampled_ms: Ints
    released_ms: Ints
    values: Floats
    """NaN withdraws the earlier results of that sample."""
    inputs: Floats
    """The advisor's inputs when the sample's sinter left the strand."""
    notes: Records

    @classmethod
    def of(cls, results: Sequence[LabResult], width: int = 0) -> "LabRecord":
        """The results in order of release. No release is earlier than its sample."""
        rows = [result for result in results if not math.isinf(result.value)]
        return cls(
            np.array([result.sampled_ms for result in rows], np.int64),
            np.array([max(result.released_ms, result.sampled_ms) for result in rows], np.int64),
            np.array([result.value for result in rows], np.float64),
            np.full((len(rows), width), np.nan),
            no_notes(len(rows)),
        ).by_release()

    def part(self, which: slice | Ints | Flags) -> "LabRecord":
        return LabRecord._make(column[which] for column in self)

    def joined(self, later: "LabRecord") -> "LabRecord":
        return LabRecord._make(map(joined, self, later))

    def by_release(self) -> "LabRecord":
        return self.part(np.argsort(self.released_ms, kind="stable"))

    def by_sample(self) -> "LabRecord":
        """One entry for each sample: the last released, or of those the last entered."""
        ordered = self.part(np.lexsort((self.released_ms, self.sampled_ms)))
        same = ordered.sampled_ms[1:] == ordered.sampled_ms[:-1]
        if not same.any():
            return ordered
        # A retest may come after that sample's inputs have expired, so it inherits them.
        starts = np.flatnonzero(np.append(True, ~same))
        final = ordered.part(np.append(~same, True))
        for name in NOTES.names or ():
            final.notes[name] = np.fmax.reduceat(ordered.notes[name], starts)
        return final._replace(inputs=np.fmax.reduceat(ordered.inputs, starts))

    def standing(self) -> "LabRecord":
        """The final result of each sample, and none for a sample whose result was withdrawn."""
        final = self.by_sample()
        return final.part(~np.isnan(final.values))

    def entered(self, released: "LabRecord") -> "LabRecord":
        """The newest entries, by sample, once `released` are among them."""
        return self.joined(released).by_sample().part(slice(-KEPT_RESULTS - SPARE_RESULTS, None))

    def newest(self) -> "LabRecord":
        """Of a record that is in order of sample: the results that an estimate rests on."""
        return self.part(np.flatnonzero(~np.isnan(self.values))[-KEPT_RESULTS:])

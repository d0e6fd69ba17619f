"""What a block can tell of its input from the blocks before it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Upstream:
    source: object = None  # where all of it comes from, if that is one place
    before: float = 0.0  # items that filters spread a break over, each side of its tag
    after: float = 0.0
    # The nearest samp_rate given to a block of ours, and how they have changed it since.
    stated_rate: float | None = None
    ratio_since: float = 1.0
    sample_items: float = 1.0  # one of the source's samples
    has_exact_times: bool = True
    is_mixed: bool = False

    @property
    def least_gap(self):
        return min(self.sample_items, 1) / 2 if self.has_exact_times else 0.5

    def filtered(self, ratio, mixes=False):
        return replace(
            self, sample_items=self.sample_items * ratio, is_mixed=self.is_mixed or mixes
        )

    def misstates(self, samp_rate):
        is_repeat = samp_rate is not None and samp_rate == self.stated_rate
        return is_repeat and abs(self.ratio_since - 1) > 1e-9

    def through(self, ratio, before=0.0, after=0.0):
        """A block with so many outputs for an input, whose own spread is in inputs."""
        return replace(
            self,
            before=(self.before + before) * ratio,
            after=(self.after + after) * ratio,
        )

    def through_stock(self, ratio=1.0, after=0.0):
        made = self.through(ratio, 0.0, after)
        return (
            made if ratio == 1 else replace(made, stated_rate=None, has_exact_times=False)
        )

    def through_ours(self, samp_rate, ratio, before=0.0, after=0.0):
        made = self.through(ratio, before, after)
        if samp_rate is None or self.misstates(samp_rate):
            return replace(made, ratio_since=self.ratio_since * ratio)
        return replace(made, stated_rate=samp_rate, ratio_since=ratio)


def joined(inputs):
    each = [x.upstream for x in inputs]
    sources = {one.source for one in each}
    return replace(
        each[0],
        source=sources.pop() if len(sources) == 1 else None,
        before=max(one.before for one in each),
        after=max(one.after for one in each),
    )

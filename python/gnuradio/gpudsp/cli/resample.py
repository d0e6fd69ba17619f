"""gpudsp resample: an input at another rate."""

from argparse import ArgumentParser
from fractions import Fraction

from ..gpudsp_python import resampler
from . import inputs, psd, quantities, sample_outputs
from .job import Job
from .quantities import with_unit
from .sample_files import Origin
from .sample_outputs import SampleOutput
from .tap import Tap

SUMMARY = "change the sample rate"
OUTPUTS = sample_outputs.KINDS
PLOT = "the output's spectrum and a waterfall"
_LARGEST_TERM = 1 << 18  # whose filter is half of the resampler's longest


def add_options(parser: ArgumentParser) -> None:
    inputs.add_options(parser)
    one_of = parser.add_mutually_exclusive_group(required=True).add_argument
    one_of("--to", type=quantities.rate, metavar="HZ", help="the new rate, as in 48k")
    one_of("--ratio", type=quantities.ratio, metavar="I/D", help="or that over the old")
    parser.add_argument(
        "--passband",
        type=quantities.real,
        default=0.4,
        metavar="SHARE",
        help="where the flat band ends, as a share of the lower rate; under 0.5 (0.4)",
    )
    sample_outputs.add_options(parser)


def nearest_ratio(wanted: Fraction) -> Fraction:
    if not Fraction(1, _LARGEST_TERM) <= wanted <= _LARGEST_TERM:
        raise ValueError(
            f"the rate would change by {float(wanted):.6g}; the most is {_LARGEST_TERM} "
            "either way, so do it in two steps"
        )
    if wanted <= 1:
        return wanted.limit_denominator(_LARGEST_TERM)
    return 1 / nearest_ratio(1 / wanted)


def build(job: Job) -> None:
    options = job.options
    if not options.output and not options.plot:
        raise ValueError("there is nowhere to write; give -o FILE")
    if not 0 < options.passband < 0.5:
        raise ValueError(f"--passband is {options.passband:g}; use a share under 0.5")
    source = inputs.open_input(job, options.input)
    facts = source.facts
    wanted = options.ratio or Fraction(options.to) / Fraction(facts.rate_hz)
    ratio = nearest_ratio(wanted)
    origin = Origin(facts, float(ratio * Fraction(facts.rate_hz)), facts.center_hz)
    if abs(ratio / wanted - 1) > 1e-14:  # more than a float's rounding
        got = with_unit(origin.rate_hz, "S/s", 15)
        job.console.warn(f"the nearest ratio is {ratio}, which gives {got}")
    is_complex = facts.format.is_complex
    names = [
        sample_outputs.channel_name(name, "0", 0, 1, origin) for name in options.output
    ]
    outputs = [
        SampleOutput(job, name, is_complex, source.streams, origin) for name in names
    ]
    results = sample_outputs.results_format(job, source, is_complex)
    block = resampler(
        ratio.numerator,
        ratio.denominator,
        [1.0] if ratio == 1 else None,  # only the format changes
        options.passband,
        vlen=source.streams,
        align="centered",
        output_type=results.name,
        **source.block_arguments(),
    )
    job.graph.connect(source, block)
    if outputs:
        Tap(job, [block], results.dtype, outputs)
    if options.plot:
        psd.draw(job, source, block, results, origin.rate_hz)

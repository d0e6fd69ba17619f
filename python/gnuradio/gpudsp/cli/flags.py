"""The blocks' messages, in the words of the command line."""

import re

_FLAGS = {
    r"pwelch: nperseg": "--bins",
    r"(pwelch: |resampler: batch or )vlen": "--streams",
    r"with this nfft": "with these --bins",
    r"^window is": "--window is",
    r"\('kaiser', beta\), \('tukey', alpha\)": "kaiser:BETA, tukey:ALPHA",
    r"use \('(\w+)', (\w+)\)$": r"use \1:\2",
    r", or an array of values$": "",
    r"(channelizer|tuner): atten": "--atten",
    r"channelizer: passband": "--passband",
    r"channelizer: channel_map\[\d+\]": "a channel of --map",
    r"channelizer: channel_freqs_hz\[\d+\]": "a frequency of --select",
    r"make bandwidth_hz and out_rate_hz": "make --bandwidth and the spacing",
    r"tuner: freqs_hz has": "--select has",
    r"a lower fractional_bw": "a lower --passband",
    r"xcorr: numchans": "--resolution",
    r"within max_lag$": "within --max-lag",
    r"a calibration or offset_samples of xcorr": "a calibration (--calibrate)",
    r"^input_feeds is": "--feeds is",
    r"^(l[a-z]+itude)_deg is": r"the \1 of --site is",
    r"demodulator: audio_rate_hz": "--audio-rate",
    r"demodulator: deviation_hz": "--deviation",
    r"demodulator: deemphasis_s": "--deemphasis",
    r"^device is": "--device is",
}


def reworded(message: str) -> str:
    for pattern, words in _FLAGS.items():
        message = re.sub(pattern, words, message)
    return message

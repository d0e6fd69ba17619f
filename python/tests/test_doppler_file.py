"""Doppler files, as programs, people and spreadsheets write them."""

import pytest
from gpudsp._doppler import table_of

ROWS = [[0, -4221.5], [1.5, 298]]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "pass.txt").write_bytes(text.encode(encoding))
    return table_of(tmp_path / "pass.txt").tolist()


@pytest.mark.parametrize(
    "text",
    [
        "0 -4221.5\n1.5 298\n",
        "  0.0\t-4221.5\r\n\r\n1.5   +298",
        "0 -4.2215e3\r1.5 2.98E+02\r",
        "# Lucky-7\n0 -4221.5  # rises\n# then\n1.5 298\n",
        "Lucky-7 on 437.525 MHz\n\ntime (s),Doppler (Hz)\n0,-4221.5\n1.5, 298\n,\n",
        'sep=;\n"t";"Hz";\n"0";"-4221,5";\n1,5;298;\n',
        '0,"-4221,5"\n"1,5",298\n',
        "0 \N{MINUS SIGN}4221,5\n1,5 298\n",
    ],
)
def test_each_form_gives_the_same_table(tmp_path, text):
    assert read(tmp_path, text) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("heading", ["", "durée\tHz\r\n"])
def test_so_does_each_encoding(tmp_path, heading, encoding):
    assert read(tmp_path, f"{heading}0\t-4221.5\r\n1.5\t298\r\n", encoding) == ROWS


def test_times_may_be_dates(tmp_path):
    text = "2020-03-10 11:40:49,5,6\n2020-03-10T12:40:50.500+01:00,7,8\n"
    assert read(tmp_path, text) == [[1583840449, 5, 6], [1583840450.5, 7, 8]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time Hz\n", "it has no rows"),
        ("0 -42x1\n1 5\n", "line 1 is '0 -42x1'"),
        ("t,Hz\n#REF!,5\n1,6\n", "line 2 is '#REF!,5'"),
        ("nan 5.0\n1 6\n", "line 1 is 'nan 5.0'"),
        ("doppler_hz,time\n5,0\n6,1\n", "its heading is .*; put the time first"),
        ('0,"4,221.5"\n1,"4,298.3"\n', "line 1 is"),
        ("0 5\n1\n", "line 2 is '1'"),
        ("0 5\n1 nan\n", "line 2 is '1 nan'"),
        ("0,5\n1,4,221\n", "line 2 is '1,4,221'; give .* as many numbers on every line"),
        ("0;4,221\n1;4,298\n", "line 1 has 4,221, which may be a fraction or thousands"),
        ("0;4.221\n0,5;4.298\n", "line 2 has 0,5, which may be"),
        ("time,doppler_kHz\n0,4.2\n", "its heading says kHz; use seconds and Hz"),
        ("# t (ms), Hz\n0,4.2\n", "its heading says ms"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"the Doppler file .*pass.txt: {message}"):
        read(tmp_path, text)

"""What pyuvdata, sigmf and Astropy make of our files and our sky, in their own Python.

Each line of input is [function, arguments] in JSON, and each line of output its result.
A warning is an error.
"""

import json
import sys
import traceback
import warnings

import numpy as np
import sigmf
from astropy import units
from astropy.coordinates import AltAz, EarthLocation, SkyCoord, get_sun
from astropy.time import Time
from astropy.utils import data, iers
from pyuvdata import UVData
from pyuvdata.utils.phasing import calc_frame_pos_angle


def read(path, saved, rephase_deg=None):
    """Checks the file strictly, and saves its arrays."""
    file = UVData.from_file(path, fix_autos=False, strict_uvw_antpos_check=True)
    file.check(strict_uvw_antpos_check=True, check_autos=True)
    if rephase_deg:
        ra, dec = np.radians(rephase_deg)
        file.phase(ra=ra, dec=dec, cat_name="rephased")
    own = file.copy(metadata_only=True)
    own.set_lsts_from_time_array()
    own._set_app_coords_helper()
    if (
        own.phase_center_catalog[own.phase_center_id_array[0]]["cat_type"]
        != "unprojected"
    ):
        # By default it takes a chord of a degree, which is 2e-5 radians out.
        own.phase_center_frame_pa = calc_frame_pos_angle(
            time_array=own.time_array,
            app_ra=own.phase_center_app_ra,
            app_dec=own.phase_center_app_dec,
            telescope_loc=own.telescope.location,
            ref_frame="icrs",
            offset_pos=1e-4,
        )
    own.set_uvws_from_antenna_positions()

    def by_time(array):
        return array.reshape(-1, file.Nbls, *array.shape[1:])

    np.savez(
        saved,
        data=by_time(file.data_array),
        flags=by_time(file.flag_array),
        nsamples=by_time(file.nsample_array),
        uvw_m=by_time(file.uvw_array),
        own_uvw_m=by_time(own.uvw_array),
        times_s=Time(by_time(file.time_array)[:, 0], format="jd").unix,
        durations_s=by_time(file.integration_time)[:, 0],
        freqs_hz=file.freq_array,
        widths_hz=file.channel_width,
        enu_m=file.telescope.get_enu_antpos(),
        apparent_errors_rad=[
            getattr(file, name) - getattr(own, name)
            for name in ("phase_center_app_dec", "phase_center_frame_pa")
        ],
    )
    (centre,) = file.phase_center_catalog.values()
    return {
        "pairs": by_time(np.column_stack([file.ant_1_array, file.ant_2_array]))[
            0
        ].tolist(),
        "products": file.get_pols(),
        "centre": centre["cat_type"],
        "history": file.history,
        "telescope": file.telescope.name,
    }


def recording(path, saved):
    """Checks a SigMF recording against the schema, and saves its samples."""
    file = sigmf.fromfile(path)
    file.validate()
    np.savez(saved, samples=file.read_samples())
    return {
        "rate_hz": file.sample_rate,
        "captures": file.get_captures(),
        "annotations": file.get_annotations(),
    }


def sky(latitude_deg, longitude_deg, height_m, radec_deg, times_s):
    """The source's direction in east, north and up, and UT1 - UTC. None is the Sun."""
    site = EarthLocation.from_geodetic(longitude_deg, latitude_deg, height_m)
    times = Time(times_s, format="unix")
    source = SkyCoord(*radec_deg, unit=units.deg) if radec_deg else get_sun(times)
    seen = source.transform_to(AltAz(obstime=times, location=site))
    level, azimuth = np.cos(seen.alt.rad), seen.az.rad
    enu = [level * np.sin(azimuth), level * np.cos(azimuth), np.sin(seen.alt.rad)]
    return np.transpose(enu).tolist(), float(times[0].delta_ut1_utc)


if __name__ == "__main__":
    data.conf.allow_internet = iers.conf.auto_download = False
    iers.conf.auto_max_age = None
    warnings.simplefilter("error")
    for line in sys.stdin:
        name, arguments = json.loads(line)
        try:
            reply = {"result": globals()[name](*arguments)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), flush=True)

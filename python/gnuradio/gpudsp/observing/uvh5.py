"""UVH5, version 1.2: the HDF5 visibility format of pyuvdata."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudsp import _core

from .._atomic_file import AtomicFile
from .integration import Corrections, Integration, effective, in_words
from .observation import Floats, Site, Source, require
from .products import Products
from .sky import DAY_S, UNIX_EPOCH_JD, Sky

# HDF5 writes a chunk whole when it is new, so they are small.
_CHUNK_BYTES = 1 << 14
_EPHEMERIS_STEP_S = 600


@dataclass(frozen=True)
class Telescope:
    name: str
    site: Site
    positions_m: Floats  # east, north and up
    products: Products
    placeholders: tuple[str, ...]  # what of this was made up


def _text(text: str) -> np.bytes_:
    return np.bytes_(text.encode())


class Uvh5Writer:
    def __init__(
        self,
        file: AtomicFile,
        first: Integration,
        telescope: Telescope,
        source: Source | None,
    ) -> None:
        self._telescope, self._sky = telescope, Sky(telescope.site, source)
        self._order = first.band.order
        self._growing: dict[str, Any] = {}
        self._times, self._latest_jd = 0, 0.0
        self._removed: Corrections = {}
        self._history_tells_of_removal = False
        self._ephemeris_end = int(first.start_s // _EPHEMERIS_STEP_S) - 1
        # With no chunk cache, a write that adds a row does not rewrite its whole chunk.
        self._hdf5 = require("h5py").File(file, "w", rdcc_nbytes=0)
        header = self._hdf5.create_group("Header")
        fields = {
            **self._description(first),
            **self._layout(first),
            **{f"phase_center_catalog/0/{k}": v for k, v in _catalog(source).items()},
        }
        for name, value in fields.items():
            header[name] = _text(value) if isinstance(value, str) else value
        self._counts = header["Ntimes"], header["Nblts"]

    def append(self, integrations: Sequence[Integration]) -> None:
        products = self._telescope.products
        durations_s = np.array([i.duration_s for i in integrations])
        middles_s = np.array([i.middle_s for i in integrations])
        # A Julian date holds a time only to 40 microseconds, so neighbours may be equal.
        dates = UNIX_EPOCH_JD + middles_s / DAY_S
        self._times += np.count_nonzero(np.diff(dates, prepend=self._latest_jd))
        self._latest_jd = dates[-1]

        axes, ra, dec, position_angle = self._sky.frame(middles_s)
        of_each_time = {
            "time_array": dates,
            "integration_time": durations_s,
            "phase_center_app_ra": ra,
            "phase_center_app_dec": dec,
            "phase_center_frame_pa": position_angle,
            "phase_center_id_array": np.zeros(len(dates), np.int32),
        }
        # Without UT1 it could be a second out, and a reader does better to work it out.
        if self._telescope.site.dut1_s is not None:
            of_each_time["lst_array"] = self._sky.sidereal_time_rad(middles_s)
        for name, column in of_each_time.items():
            self._extend(f"Header/{name}", np.repeat(column, len(products.pairs)))

        first, second = products.pairs.T
        baselines_m = (
            self._telescope.positions_m[second] - self._telescope.positions_m[first]
        )
        uvw_m = np.einsum("tax,bx->tba", axes, baselines_m).reshape(-1, 3)
        self._extend("Header/uvw_array", uvw_m)
        self._extend("Header/ant_1_array", np.tile(first, len(dates)))
        self._extend("Header/ant_2_array", np.tile(second, len(dates)))

        data = np.stack(
            [products.arrange(i.values[:, self._order]) for i in integrations]
        )
        missing = np.broadcast_to(products.missing[:, None, :], data.shape)
        spoiled = np.array([i.flagged for i in integrations]).reshape(-1, 1, 1, 1)
        for name, array in {
            "visdata": data,
            "flags": missing | spoiled | ~np.isfinite(data),
            "nsamples": (~missing).astype(np.float32),
        }.items():
            self._extend(f"Data/{name}", array.reshape(-1, *data.shape[2:]))

        for integration in integrations:
            self._record_removal(integration)
        if self._sky.source and self._sky.source.body:
            self._extend_ephemeris(middles_s[-1])
        self._counts[0][()] = self._times
        self._counts[1][()] = len(self._growing["Header/time_array"])
        self._hdf5.flush()

    def close(self) -> None:
        self._hdf5.close()

    def _extend(self, name: str, rows: NDArray[Any]) -> None:
        shape = rows.shape[1:]
        if name not in self._growing:
            self._growing[name] = self._hdf5.create_dataset(
                name,
                (0, *shape),
                rows.dtype,
                maxshape=(None, *shape),
                chunks=(max(1, _CHUNK_BYTES // rows[:1].nbytes), *shape),
            )
        dataset = self._growing[name]
        start = len(dataset)
        dataset.resize(start + len(rows), axis=0)
        dataset[start:] = rows

    def _record_removal(self, integration: Integration) -> None:
        """A row for each change. pyuvdata keeps just the history, which has the first."""
        if integration.removed == self._removed:
            return
        self._removed = integration.removed
        start_jd = UNIX_EPOCH_JD + integration.start_s / DAY_S
        self._extend("Corrections/time_array", np.array([start_jd]))
        for name, values in self._removed.items():
            self._extend(f"Corrections/{name}", np.array([values]))
        if effective(self._removed) and not self._history_tells_of_removal:
            self._history_tells_of_removal = True
            listed = in_words(effective(self._removed))
            header = self._hdf5["Header"]
            history = header["history"][()].decode()
            del header["history"]
            header["history"] = _text(
                f"{history} The correlator removed these from its inputs: {listed}. "
                "The group Corrections has any that followed."
            )

    def _extend_ephemeris(self, latest_s: float) -> None:
        steps = np.arange(self._ephemeris_end, int(latest_s // _EPHEMERIS_STEP_S) + 3)
        if not steps.size:
            return
        self._ephemeris_end = steps[-1] + 1
        times_s = steps * float(_EPHEMERIS_STEP_S)
        ra, dec = self._sky.sun_icrs_rad(times_s)
        columns = {"times": UNIX_EPOCH_JD + times_s / DAY_S, "lon": ra, "lat": dec}
        for name, column in columns.items():
            self._extend(f"Header/phase_center_catalog/0/cat_{name}", column)

    def _description(self, first: Integration) -> dict[str, Any]:
        telescope, site = self._telescope, self._telescope.site
        placeholders = [*telescope.placeholders]
        placeholders += ["frequencies"] if first.band.guessed else []
        placeholders += [] if first.timed else ["times"]
        placeholders += [] if first.dated else ["date (the computer's, as the run began)"]
        history = f"Written by gr-gpudsp {_core.version()}."
        if placeholders:
            history += f" These are placeholders: {', '.join(placeholders)}."

        latitude, longitude = np.radians([site.latitude_deg, site.longitude_deg])
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        up = require("erfa").s2c(longitude, latitude)
        antennas = len(telescope.positions_m)
        return {
            "version": "1.2",
            "history": history,
            "telescope_name": telescope.name,
            "instrument": "gr-gpudsp",
            "telescope_frame": "itrs",
            "latitude": site.latitude_deg,
            "longitude": site.longitude_deg,
            "altitude": site.height_m,
            "Nants_telescope": antennas,
            "antenna_numbers": np.arange(antennas),
            "antenna_names": np.array([_text(f"ant{a}") for a in range(antennas)]),
            "antenna_positions": telescope.positions_m @ [east, np.cross(up, east), up],
            "vis_units": "uncalib",
            **({} if site.dut1_s is None else {"dut1": site.dut1_s}),
        }

    def _layout(self, first: Integration) -> dict[str, Any]:
        products, bins = self._telescope.products, len(self._order)
        return {
            "Ntimes": 0,
            "Nblts": 0,
            "Nbls": len(products.pairs),
            "Nants_data": len(np.unique(products.pairs)),
            "Nfreqs": bins,
            "freq_array": first.band.ascending_hz,
            "channel_width": np.full(bins, float(first.band.width_hz)),
            "Nspws": 1,
            "spw_array": [0],
            "flex_spw_id_array": np.zeros(bins, int),
            "Npols": len(products.codes),
            "polarization_array": products.codes,
            "Nphase": 1,
        }


def _catalog(source: Source | None) -> dict[str, Any]:
    """The phase centre. A body's positions are added as time passes."""
    entry: dict[str, Any]
    if source is None:
        entry = {"name": "zenith", "type": "unprojected", "frame": "altaz"}
        entry |= {"lon": 0.0, "lat": np.pi / 2}
    elif source.body:
        entry = {"name": source.body, "type": "ephem", "frame": "icrs", "epoch": 2000.0}
    else:
        name = f"{source.ra_deg:.4f}{source.dec_deg:+.4f}"
        entry = {"name": name, "type": "sidereal", "frame": "icrs", "epoch": 2000.0}
        entry |= {"lon": np.radians(source.ra_deg), "lat": np.radians(source.dec_deg)}
    unset = ["epoch", "pm_ra", "pm_dec", "dist", "vrad"]
    unset += [] if entry["type"] == "ephem" else ["times"]
    entry = dict.fromkeys(unset, require("h5py").Empty("f")) | entry
    return {"info_source": "user"} | {f"cat_{key}": value for key, value in entry.items()}

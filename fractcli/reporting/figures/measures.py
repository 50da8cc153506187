"""The curves of `fractcli measure`, beside the pixels that they were taken from."""

from collections.abc import Sequence

import numpy as np

from ...measures.curve import Curve
from ...measures.measurement import Measurement
from .canvas import canvas, label, png


def measures_figure(named: Sequence[tuple[str, Measurement]]) -> bytes:
    columns = 2 + max(len(measurement.curves) for _, measurement in named)
    with canvas(2.9 * columns, 3 * len(named)) as figure:
        for (name, measurement), row in zip(
            named, figure.subplots(len(named), columns, squeeze=False), strict=True
        ):
            row[0].imshow(
                measurement.preview,
                cmap="gray_r" if measurement.kind == "shape" else "gray",
                vmin=0 if measurement.kind == "shape" else None,
            )
            row[0].set(
                title=label(name),
                xticks=[],
                yticks=[],
                xlabel="foreground in black" if measurement.kind == "shape" else "surface",
            )
            for axes, (title, curve) in zip(row[1:], measurement.curves.items(), strict=False):
                x, y = np.log(curve.scales), np.log(np.maximum(curve.values, 1e-300))
                axes.plot(x, y, "o", x, np.polyval(np.polyfit(x, y, 1), x), "-", color="C0", ms=4)
                axes.set(
                    title=f"{title}: {headline(title, curve)}, R² {curve.r_squared:.3f}",
                    xlabel="log(scale)",
                    ylabel="log(value)",
                )
            spectrum = measurement.spectrum
            row[-1].plot(spectrum.alpha, spectrum.f, "o-", ms=4)
            row[-1].set(title="multifractal spectrum", xlabel="alpha", ylabel="f")
            row[-1].ticklabel_format(useOffset=False)
            row[-1].locator_params(nbins=4)
            for axes in row[1 + len(measurement.curves) : -1]:
                axes.set_axis_off()
        return png(figure)


def headline(title: str, curve: Curve) -> str:
    return f"slope {curve.slope:.3f}" if title == "lacunarity" else f"D {curve.dimension:.3f}"

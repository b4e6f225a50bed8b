"""Parameters of reading, and of placing an image under its spots."""

from .kinds import Number

BIN_SIZE = Number(
    "bin_size",
    "Bin size",
    "The side of Visium HD bins, in µm. By default 16, or the nearest size that is there.",
    default=None,
    low=1,
    high=1000,
    whole=True,
)

TURN = Number("turn", "Turn", "Degrees clockwise, about the image's centre.", default=0.0, low=-360, high=360)

SCALE = Number("scale", "Scale", "Enlarges the image about its centre.", default=1.0, low=1e-4, high=1e4)

SHIFT_X = Number(
    "shift_x", "Right", "Moves the image right, in the units of the spots' positions.", default=0.0, low=-1e7, high=1e7
)

SHIFT_Y = Number(
    "shift_y", "Down", "Moves the image down, in the units of the spots' positions.", default=0.0, low=-1e7, high=1e7
)

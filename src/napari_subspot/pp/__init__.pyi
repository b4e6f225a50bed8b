from ._denoise import denoise as denoise
from ._exclude import exclude as exclude
from ._quality import quality as quality
from ._rebin import rebin as rebin
from ._reduce import reduce as reduce

"""Random numbers and elementary functions, written so that loops over them vectorise.

A draw is a hash of a key and a position (SplitMix64), so no result depends on the order in which
threads or tiles ask for it.
"""

import math

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint64 as u64

from .jit import helper


@helper
def derive(key: u64, position: int) -> u64:
    """64 random bits, which also serve as the key of a further stream."""
    bits = key + (u64(position) + u64(1)) * u64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
    return bits ^ (bits >> u64(31))


@helper
def uniform(bits: u64) -> f32:
    """A number in (0, 1] from the low 31 bits."""
    return (f32(i32(bits & u64(0x7FFFFFFF))) + f32(0.5)) * f32(2.0**-31)


@helper
def log(x: f32) -> f32:
    """Natural logarithm of a positive, normal number."""
    bits = f32(x).view(i32)
    exponent = i32((bits - i32(0x3F3504F3)) >> 23)  # leaves a mantissa between √½ and √2
    mantissa = i32(bits - (exponent << 23)).view(f32)
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    s2 = s * s
    atanh = s * (f32(1) + s2 * (f32(1 / 3) + s2 * (f32(1 / 5) + s2 * (f32(1 / 7) + s2 * f32(1 / 9)))))
    return f32(exponent) * f32(math.log(2)) + f32(2) * atanh


@helper
def exp(x: f32) -> f32:
    """Exponential of x ≤ 0. It stops falling at 2⁻⁶⁰, well clear of the slow subnormal numbers."""
    power = x * f32(1 / math.log(2))
    power = power if power > f32(-60) else f32(-60)
    whole = np.floor(power + f32(0.5))
    r = (power - whole) * f32(math.log(2))
    tail = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * tail)))
    return series * i32((i32(whole) + 127) << 23).view(f32)


@helper
def normal_pair(bits: u64) -> tuple[f32, f32]:
    """Two independent standard normals (Box–Muller), from half an angle so that the series are short."""
    radius = np.sqrt(np.abs(f32(2) * log(uniform(bits))))
    half = (uniform(bits >> u64(32)) - f32(0.5)) * f32(math.pi)
    h2 = half * half
    sine = f32(-1 / 5040) + h2 * (f32(1 / 362880) - h2 * f32(1 / 39916800))
    sine = half * (f32(1) + h2 * (f32(-1 / 6) + h2 * (f32(1 / 120) + h2 * sine)))
    cosine = f32(1 / 40320) + h2 * (f32(-1 / 3628800) + h2 * f32(1 / 479001600))
    cosine = f32(1) + h2 * (f32(-1 / 2) + h2 * (f32(1 / 24) + h2 * (f32(-1 / 720) + h2 * cosine)))
    return radius * (cosine * cosine - sine * sine), radius * f32(2) * sine * cosine


@helper
def fill_normal(key: u64, out: np.ndarray) -> None:
    """Standard normals, into an array of even length."""
    first, second = out[: len(out) // 2], out[len(out) // 2 :]
    for i in range(len(first)):
        first[i], second[i] = normal_pair(derive(key, i))


@helper
def gamma(key: u64, shape: float) -> float:
    """One Gamma(shape, 1) draw, by Marsaglia and Tsang's rejection."""
    boost = 1.0
    if shape < 1:
        boost = float(uniform(derive(key, 0))) ** (1 / shape)
        shape += 1
    d = shape - 1 / 3
    while True:
        key = derive(key, 1)
        x = float(normal_pair(derive(key, 2))[0])
        v = (1 + x / math.sqrt(9 * d)) ** 3
        if v > 0 and math.log(float(uniform(derive(key, 3)))) < x * x / 2 + d * (1 - v + math.log(v)):
            return d * v * boost


@helper
def fill_gamma(key: u64, shape: float, out: np.ndarray) -> None:
    """Gamma(shape, 1) draws: the same rejection on all at once, then afresh for the few that it refused."""
    # Outside this range the test is invalid, or float32 cannot resolve it.
    if 1 <= shape <= 1000:
        d, c = f32(shape - 1 / 3), f32(1 / math.sqrt(9 * shape - 3))
        fill_normal(derive(key, 0), out)
        trial = derive(key, 1)
        for i in range(len(out)):
            x = out[i]
            root = f32(1) + c * x
            v = root * root * root
            bound = f32(0.5) * x * x + d * (f32(1) - v + log(v if v > f32(1e-30) else f32(1e-30)))
            out[i] = d * v if log(uniform(derive(trial, i))) < bound else f32(0)
    else:
        for i in range(len(out)):
            out[i] = 0
    for i in range(len(out)):
        if out[i] <= 0:
            out[i] = gamma(derive(key, 2 + i), shape)

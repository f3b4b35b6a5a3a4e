"""Gaussian conditioning, as least squares on standardised residuals. No covariance is formed, so none is inverted."""

import math
from dataclasses import dataclass

import numpy as np

_LOG_ROOT_TAU = math.log(2 * math.pi) / 2


@dataclass(frozen=True, eq=False)
class Normal:
    """A batch of multivariate normals: mean + root @ z for a standard normal z. `whitener` is the root's inverse."""

    mean: np.ndarray
    root: np.ndarray
    whitener: np.ndarray

    @property
    def log_peak(self) -> np.ndarray:
        diagonal = np.abs(np.diagonal(self.whitener, axis1=-2, axis2=-1))
        return np.log(diagonal).sum(axis=-1) - self.mean.shape[-1] * _LOG_ROOT_TAU

    def from_noise(self, noise: np.ndarray) -> np.ndarray:
        """From batch x dimensions x draws of standard normal noise."""
        return self.mean[..., None] + self.root @ noise

    def log_density(self, points: np.ndarray) -> np.ndarray:
        noise = self.whitener @ (points - self.mean[..., None])
        return self.log_peak[..., None] - (noise**2).sum(axis=-2) / 2


def condition(slopes: np.ndarray, offsets: np.ndarray) -> tuple[Normal, np.ndarray]:
    """The distribution of x that is proportional to exp(-|slopes @ x + offsets|^2 / 2), and the log of that integral.

    `slopes` is batch x residuals x unknowns. Neighbours along the first axis with the same slopes, as rows with the
    same pattern of gaps have, share one factorisation.
    """
    is_new = np.append(True, (slopes[1:] != slopes[:-1]).any(axis=tuple(range(1, slopes.ndim))))
    kind = np.cumsum(is_new) - 1
    basis, whitener = np.linalg.qr(slopes[is_new])
    root = np.linalg.inv(whitener)[kind]
    mean = -root @ (offsets[..., None, :] @ basis[kind]).mT
    normal = Normal(mean[..., 0], root, whitener[kind])
    return normal, -(((slopes @ mean)[..., 0] + offsets) ** 2).sum(axis=-1) / 2 - normal.log_peak


def log_normal(values: np.ndarray, mean: np.ndarray | float, deviation: np.ndarray) -> np.ndarray:
    return -(((values - mean) / deviation) ** 2) / 2 - np.log(deviation) - _LOG_ROOT_TAU

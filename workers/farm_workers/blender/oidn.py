"""Open Image Denoise, from the copy inside Blender. Cycles can run it only with guides of its own, which are noisy."""

import ctypes
from ctypes import byref, c_bool, c_char_p, c_int, c_size_t, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from farm.geometry.arrays import Floats, packed

CPU_DEVICE, CUDA_DEVICE, FLOAT3 = 1, 3, 3


class Network(IntEnum):
    FAST = 4
    BALANCED = 5
    HIGH = 6


class Denoiser:
    def __init__(self, *, gpu: bool, threads: int) -> None:
        folder = Path(bpy.utils.resource_path("LOCAL")).parent / "lib"
        self._library = ctypes.CDLL(str(next(folder.glob("*OpenImageDenoise.*"))))
        self._device = self._new("Device", c_int(CUDA_DEVICE if gpu else CPU_DEVICE))
        if not gpu:
            self._library.oidnSetDeviceInt(self._device, b"numThreads", threads)
            self._library.oidnSetDeviceBool(self._device, b"setAffinity", c_bool(False))
        self._library.oidnCommitDevice(self._device)
        self._raise_any_error()

    def _new(self, kind: str, *arguments: Any) -> c_void_p:
        function = getattr(self._library, f"oidnNew{kind}")
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def _raise_any_error(self) -> None:
        message = c_char_p()
        if self._library.oidnGetDeviceError(self._device, byref(message)):
            raise RuntimeError(f"the denoiser failed: {(message.value or b'').decode()}")

    def denoise(self, light: Floats, albedo: Floats, normal: Floats, network: Network) -> Floats:
        """All are (H, W, 3), and the last two are free of noise. Normals are in OpenCV's camera space."""
        oidn, (height, width, _) = self._library, light.shape
        result = np.empty(light.shape, np.float32)
        zero, size = c_size_t(0), c_size_t(result.nbytes)
        denoiser = self._new("Filter", self._device, b"RT")
        # The network's fine detail depends on which way is up, so it gets what Cycles would give it.
        upward = normal[::-1] * np.array([1, -1, 1], np.float32)
        images = {b"color": light[::-1], b"albedo": albedo[::-1], b"normal": upward, b"output": result}
        buffers = {name: self._new("Buffer", self._device, size) for name in images}
        try:
            for name, image in images.items():
                oidn.oidnWriteBuffer(buffers[name], zero, size, packed(image).ctypes.data_as(c_void_p))
                oidn.oidnSetFilterImage(
                    denoiser, name, buffers[name], FLOAT3, c_size_t(width), c_size_t(height), zero, zero, zero
                )
            oidn.oidnSetFilterBool(denoiser, b"hdr", c_bool(True))
            oidn.oidnSetFilterBool(denoiser, b"cleanAux", c_bool(True))
            oidn.oidnSetFilterInt(denoiser, b"quality", network.value)
            oidn.oidnCommitFilter(denoiser)
            oidn.oidnExecuteFilter(denoiser)
            oidn.oidnReadBuffer(buffers[b"output"], zero, size, result.ctypes.data_as(c_void_p))
            self._raise_any_error()
        finally:
            oidn.oidnReleaseFilter(denoiser)
            for buffer in buffers.values():
                oidn.oidnReleaseBuffer(buffer)
        return result[::-1]

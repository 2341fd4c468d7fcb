"""A file that HDF5 can write to on a disk that may fill up."""

import io
from typing import Any


class GuardedFile(io.FileIO):
    """Keeps a failed write from HDF5, which crashes after one, and raises it when that is safe."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return size

    def readinto(self, buffer: Any) -> int:
        # h5py passes on whatever memory a short read leaves, and HDF5 follows it as an address.
        view = memoryview(buffer).cast("B")
        done = 0
        while done < len(view) and (size := super().readinto(view[done:])):
            done += size
        view[done:] = bytes(len(view) - done)
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0

    def check(self) -> None:
        if self.error:
            raise self.error

    def __exit__(self, *details: Any) -> None:
        self.close()
        self.check()

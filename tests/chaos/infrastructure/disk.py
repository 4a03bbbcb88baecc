"""A file system of the run's own, which can be filled without harm to anything else."""

import shutil
import subprocess
import threading
from contextlib import contextmanager

_ROOMY = "size=2g"


class Disk:
    """A context manager. Where nothing can be mounted, it is a plain folder that cannot fill."""

    def __init__(self, folder):
        self.folder = folder
        self.reserved = threading.Lock()
        """While it is held, the disk does not fill."""

    def __enter__(self):
        self.folder.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", _ROOMY, "tmpfs", self.folder]
        self.can_fill = bool(shutil.which("mount")) and not _run(mount, check=False).returncode
        return self

    def __exit__(self, *exception):
        if self.can_fill:
            _run(["umount", "--lazy", self.folder])

    @contextmanager
    def full(self):
        with self.reserved:
            self._resize(f"size={shutil.disk_usage(self.folder).used}")
            try:
                yield
            finally:
                self._resize(_ROOMY)

    def _resize(self, size):
        # The kernel refuses a size that a write has overtaken since we looked.
        if _run(["mount", "-o", f"remount,{size}", self.folder], check=size == _ROOMY).returncode:
            self._resize(f"size={shutil.disk_usage(self.folder).used}")


def _run(command, check=True):
    return subprocess.run(command, check=check, capture_output=True)

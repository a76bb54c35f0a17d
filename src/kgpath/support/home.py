"""Working where the home folder cannot be written, as in many containers and on compute nodes."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def spare_unwritable_home() -> None:
    """Send what kgpath, PyKEEN and Numba keep there to `$KGPATH_CACHE`, or else to a temporary folder.

    The last two read their variables when they are imported.
    """
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    if os.path.isdir(home) and os.access(home, os.W_OK):  # noqa: PTH112
        return
    if not os.environ.get("KGPATH_CACHE"):
        os.environ["KGPATH_CACHE"] = tempfile.mkdtemp(prefix="kgpath-")
        atexit.register(shutil.rmtree, os.environ["KGPATH_CACHE"], ignore_errors=True)
    spare = Path(os.environ["KGPATH_CACHE"])
    # PyKEEN keeps its data through pystow.
    os.environ.setdefault("PYSTOW_HOME", str(spare / "pystow"))
    if not os.access(Path(__file__).parent, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(spare / "numba"))

"""uvicorn's server without its command line, which loads click and the reloaders: 3 MB."""

import importlib.util
import sys


def _put_off_package() -> None:
    """Lets the package's modules be imported. Its own file runs when a name in it is wanted."""
    if "uvicorn" in sys.modules or not (spec := importlib.util.find_spec("uvicorn")):
        return
    package = sys.modules["uvicorn"] = importlib.util.module_from_spec(spec)

    def load(name: str) -> object:
        assert spec.loader
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = load


_put_off_package()

from uvicorn.config import Config as Config  # noqa: E402
from uvicorn.protocols.http.h11_impl import H11Protocol as H11Protocol  # noqa: E402
from uvicorn.server import Server as Server  # noqa: E402

# Its own modules take this name from the package.
vars(sys.modules["uvicorn"])["Config"] = Config

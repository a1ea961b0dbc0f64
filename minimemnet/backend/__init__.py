"""Only this package knows NumPy from CuPy. A backend is an object that each run chooses."""

from minimemnet.backend.cpu import NumpyBackend
from minimemnet.backend.gpu import CupyBackend
from minimemnet.backend.plain import AdamStep, Array, Backend, Bags, Product, array_module
from minimemnet.support.errors import UserError
from minimemnet.support.user_files import load_file, names_a_file, path_and_name

__all__ = [
    "BACKENDS",
    "AdamStep",
    "Array",
    "Backend",
    "Bags",
    "NumpyBackend",
    "Product",
    "array_module",
    "get_backend",
]

BACKENDS: dict[str, type[Backend]] = {"numpy": NumpyBackend, "cupy": CupyBackend}


def get_backend(name: str | Backend) -> Backend:
    """Return the backend of a name or of `FILE.py:NAME`. An error says why it cannot run."""
    if isinstance(name, Backend):
        return name
    if name in BACKENDS:
        return BACKENDS[name]()
    if names_a_file(name):
        return _from_file(name)
    raise UserError(
        f"there is no backend {name!r}; choose from {', '.join(BACKENDS)}, or give FILE.py:NAME"
    )


def _from_file(source: str) -> Backend:
    """Run the file of `FILE.py:NAME`, and return the backend that has this name in it."""
    path, name = path_and_name(source, "--backend")
    found = vars(load_file(path))
    backends = {key: value for key, value in found.items() if isinstance(value, Backend)}
    if name not in backends:
        remedy = " or ".join(f"{path}:{key}" for key in backends)
        remedy = remedy or f"{path}:BACKEND, after adding BACKEND = MyBackend()"
        raise UserError(f"{source} is not a backend; give --backend {remedy}")
    return backends[name]

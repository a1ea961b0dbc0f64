"""Only this package knows NumPy from CuPy. A backend is an object that each run chooses."""

from minimemnet.backend.cpu import NumpyBackend
from minimemnet.backend.fused import FusedBackend
from minimemnet.backend.gpu import CupyBackend
from minimemnet.backend.plain import Array, Backend, Bags, array_module
from minimemnet.errors import UserError

__all__ = ["BACKENDS", "Array", "Backend", "Bags", "array_module", "get_backend"]

BACKENDS: dict[str, type[Backend]] = {
    backend.name: backend for backend in (NumpyBackend, CupyBackend, FusedBackend)
}


def get_backend(name: str | Backend) -> Backend:
    """Return the backend of that name, or raise an error that says why it cannot run."""
    if isinstance(name, Backend):
        return name
    if name in BACKENDS:
        return BACKENDS[name]()
    raise UserError(f"there is no backend {name!r}; choose from {', '.join(BACKENDS)}")

"""The only place that knows NumPy from CuPy. A backend is an object, chosen for each run."""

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
    """The backend of that name, or an error that says why not. There is no fallback."""
    if isinstance(name, Backend):
        return name
    if name in BACKENDS:
        return BACKENDS[name]()
    raise UserError(f"there is no backend {name!r}; choose from {', '.join(BACKENDS)}")

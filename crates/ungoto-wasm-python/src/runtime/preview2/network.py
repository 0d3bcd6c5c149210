"""`wasi:sockets` and `wasi:http`. A program can put a request together, and each one is denied."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .streams import _Preview2OutputStream

if TYPE_CHECKING:
    from typing import Any

    from ..wasi.state import _WasiState

# Cases of the two `error-code` types.
_ACCESS_DENIED = 1
_HTTP_REQUEST_DENIED = 15


def _preview2_instance_network_instance_network(state: _WasiState) -> object:
    return object()


def _deny_socket(state: _WasiState, *arguments: object) -> Any:
    return 1, _ACCESS_DENIED


_preview2_tcp_create_socket_create_tcp_socket = _deny_socket
_preview2_udp_create_socket_create_udp_socket = _deny_socket
_preview2_ip_name_lookup_resolve_addresses = _deny_socket


def _preview2_outgoing_handler_handle(state: _WasiState, request: object, options: object) -> Any:
    return 1, (_HTTP_REQUEST_DENIED, None)


def _preview2_types_http_error_code(state: _WasiState, error: object) -> Any:
    return 0, None


class _Preview2Fields:
    def __init__(self, pairs: list[tuple[bytes, bytes]] | None = None) -> None:
        self.pairs = list(pairs or ())

    @staticmethod
    def from_list(pairs: list[tuple[bytes, bytes]]) -> Any:
        return 0, _Preview2Fields(pairs)

    def get(self, name: bytes) -> list[bytes]:
        return [value for key, value in self.pairs if key.lower() == name.lower()]

    def has(self, name: bytes) -> bool:
        return bool(self.get(name))

    def set(self, name: bytes, values: list[bytes]) -> Any:
        others = [pair for pair in self.pairs if pair[0].lower() != name.lower()]
        self.pairs = others + [(name, value) for value in values]
        return 0, None

    def delete(self, name: bytes) -> Any:
        return self.set(name, [])

    def append(self, name: bytes, value: bytes) -> Any:
        return self.set(name, [*self.get(name), value])

    def entries(self) -> list[tuple[bytes, bytes]]:
        return self.pairs

    def clone(self) -> _Preview2Fields:
        return _Preview2Fields(self.pairs)


def _setting(name: str, first: Any = (0, None)) -> tuple[Any, Any]:
    """The methods that get and set it. It starts as its type's first case: `get`, or `none`."""

    def put(self: Any, value: Any) -> Any:
        vars(self)["_" + name] = value
        return 0, None

    return lambda self: vars(self).get("_" + name, first), put


class _Preview2RequestOptions:
    connect_timeout, set_connect_timeout = _setting("connect")
    first_byte_timeout, set_first_byte_timeout = _setting("first_byte")
    between_bytes_timeout, set_between_bytes_timeout = _setting("between_bytes")


class _Preview2OutgoingBody:
    def write(self) -> Any:
        return 0, _Preview2OutputStream(None)

    @staticmethod
    def finish(body: object, trailers: object) -> Any:
        return 0, None


class _Preview2OutgoingRequest:
    method, set_method = _setting("method")
    path_with_query, set_path_with_query = _setting("path")
    scheme, set_scheme = _setting("scheme")
    authority, set_authority = _setting("authority")

    def __init__(self, fields: _Preview2Fields) -> None:
        self.fields = fields

    def headers(self) -> _Preview2Fields:
        return self.fields.clone()

    def body(self) -> Any:
        return 0, _Preview2OutgoingBody()

"""Contexts and QPs with Dynamic Context Attachment (DCA), through libhns."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator
from ctypes import (POINTER, Structure, byref, c_bool, c_char_p, c_int, c_size_t, c_uint8, c_uint32,
                    c_uint64, c_void_p, sizeof)
from typing import Any

from pyverbs.device import Context  # type: ignore[import]
from pyverbs.pyverbs_error import PyverbsRDMAError, PyverbsUserError  # type: ignore[import]
from pyverbs.qp import QPEx, QPInitAttrEx  # type: ignore[import]

from . import _softhca_layout as layout
from .hns_enums import HNSDV_CONTEXT_MASK_DCA_PRIME_QPS

__all__ = ["HnsContext", "HnsDVContextAttr", "HnsDVDcaPoolAttr", "HnsDVQPInitAttr", "HnsQP"]


class HnsDVContextAttr(Structure):
    """struct hnsdv_context_attr. A positive `dca_qps` sets dca_prime_qps and its mask bit."""

    _fields_ = [("flags", c_uint64), ("comp_mask", c_uint64), ("dca_prime_qps", c_uint32),
                ("dca_unit_size", c_uint32), ("dca_max_size", c_uint64), ("dca_min_size", c_uint64)]

    def __init__(self, flags: int = 0, comp_mask: int = 0, dca_qps: int = 1) -> None:
        if dca_qps > 0:
            comp_mask |= HNSDV_CONTEXT_MASK_DCA_PRIME_QPS
        super().__init__(flags, comp_mask, max(dca_qps, 0))


class HnsDVQPInitAttr(Structure):
    """struct hnsdv_qp_init_attr."""

    _fields_ = [("comp_mask", c_uint64), ("create_flags", c_uint32), ("congest_type", c_uint8),
                ("reserved", c_uint8 * 3)]

    def __init__(self, comp_mask: int = 0, create_flags: int = 0) -> None:
        super().__init__(comp_mask, create_flags)


class HnsDVDcaPoolAttr(Structure):
    """struct hnsdv_dca_pool_attr, which is softhca's own."""

    _fields_ = [(name, c_uint64) for name in (
        "size", "used", "unit_size", "min_size", "max_size", "attached_qps", "attaches", "detaches",
        "grows", "shrinks", "refusals")]


def _bind(library: str, name: str, result: Any, *arguments: Any) -> Any:
    prototype = ctypes.CFUNCTYPE(result, *arguments, use_errno=True)
    return prototype((name, ctypes.CDLL(f"{library}.so.1")))


_get_device_list = _bind("libibverbs", "ibv_get_device_list", POINTER(c_void_p), POINTER(c_int))
_free_device_list = _bind("libibverbs", "ibv_free_device_list", None, POINTER(c_void_p))
_get_device_name = _bind("libibverbs", "ibv_get_device_name", c_char_p, c_void_p)
_is_supported = _bind("libhns", "hnsdv_is_supported", c_bool, c_void_p)
_open_device = _bind("libhns", "hnsdv_open_device", c_void_p, c_void_p, POINTER(HnsDVContextAttr))
_create_qp = _bind("libhns", "hnsdv_create_qp", c_void_p, c_void_p, c_void_p,
                   POINTER(HnsDVQPInitAttr))
_query_dca_pool = _bind("libhns", "hnsdv_query_dca_pool", c_int, c_void_p,
                        POINTER(HnsDVDcaPoolAttr), c_size_t)


@contextlib.contextmanager
def _devices_by_name() -> Iterator[dict[str, int]]:
    count = c_int()
    devices = _get_device_list(byref(count))
    if not devices:
        raise PyverbsRDMAError("Failed to list the devices", ctypes.get_errno())
    try:
        yield {_get_device_name(device).decode(): device for device in devices[:count.value]}
    finally:
        _free_device_list(devices)


def _c_context(context: Context) -> int:
    address: int = layout.context_members(context).context
    if not address:
        raise PyverbsUserError("The context is closed")
    return address


class HnsContext(Context):  # type: ignore[misc]
    """A context that hnsdv_open_device opens."""

    def __init__(self, attr: HnsDVContextAttr, name: str = "") -> None:
        if not isinstance(attr, HnsDVContextAttr):
            raise TypeError(f"expected an HnsDVContextAttr, got a {type(attr).__name__}")
        with _devices_by_name() as devices:
            super().__init__(name=name, attr=attr)  # finds the device, and leaves it unopened
            members = layout.unopened_context_members(self, devices[name])
            if not _is_supported(members.device):
                raise PyverbsUserError(f"{name} is not a HiSilicon device")
            context = _open_device(members.device, attr)
            if not context:
                raise PyverbsRDMAError(f"Failed to open {name}", ctypes.get_errno())
            members.context = context

    def query_dca_pool(self) -> HnsDVDcaPoolAttr:
        """The pool's figures. This is softhca's own: hardware has no such call."""
        pool = HnsDVDcaPoolAttr()
        error = _query_dca_pool(_c_context(self), pool, sizeof(pool))
        if error:
            raise PyverbsRDMAError("Failed to query the DCA pool", error)
        return pool


class HnsQP(QPEx):  # type: ignore[misc]
    """A QP that hnsdv_create_qp creates."""

    def __init__(self, context: Context, init_attr: QPInitAttrEx,
                 dv_init_attr: HnsDVQPInitAttr | None) -> None:
        if not isinstance(context, Context):  # given a PD, pyverbs would create an ordinary QP
            raise TypeError(f"expected a Context, got a {type(context).__name__}")
        if not isinstance(dv_init_attr, (HnsDVQPInitAttr, type(None))):
            raise TypeError(f"expected an HnsDVQPInitAttr, got a {type(dv_init_attr).__name__}")
        layout.require(hasattr(QPEx, "_create_qp_ex"), QPEx)
        self._dv_init_attr = dv_init_attr
        super().__init__(context, init_attr)

    def _create_qp_ex(self, context: Context, init_attr: QPInitAttrEx) -> None:
        """QP.__init__ calls this, and then ties the QP to its context, PD, CQs and SRQ."""
        members = layout.uncreated_qp_members(self)
        qp = _create_qp(_c_context(context), byref(layout.init_attr_members(init_attr)),
                        self._dv_init_attr)
        if not qp:
            raise PyverbsRDMAError("Failed to create the QP", ctypes.get_errno())
        members.qp = qp

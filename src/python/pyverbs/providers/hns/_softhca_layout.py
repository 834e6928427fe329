"""The C members of pyverbs' objects, which pyverbs shows only to Cython code built with it.

Their layout is private. So each function compares what it finds with what Python can see of the
object, before anything is written or any pointer is followed."""

from __future__ import annotations

import sys
from ctypes import Structure, c_int, c_size_t, c_uint32, sizeof
from typing import TypeVar

from pyverbs.base import PyverbsCM, PyverbsObject  # type: ignore[import]
from pyverbs.device import Context  # type: ignore[import]
from pyverbs.pyverbs_error import PyverbsError  # type: ignore[import]
from pyverbs.qp import QP, QPInitAttrEx  # type: ignore[import]

Members = TypeVar("Members", bound=Structure)
Address = c_size_t
CAPS = ["max_send_wr", "max_recv_wr", "max_send_sge", "max_recv_sge", "max_inline_data"]


class ContextMembers(Structure):
    _fields_ = [("context", Address), ("device", Address), ("name", Address)]


class QPMembers(Structure):
    _fields_ = [("qp", Address), ("type", c_int), ("state", c_int), ("pd", Address),
                ("context", Address)]


class InitAttrMembers(Structure):
    """The start of struct ibv_qp_init_attr_ex."""

    _fields_ = [("qp_context", Address), ("send_cq", Address), ("recv_cq", Address),
                ("srq", Address), ("cap", c_uint32 * len(CAPS)), ("qp_type", c_int),
                ("sq_sig_all", c_int), ("comp_mask", c_uint32)]


def require(recognised: bool, kind: type) -> None:
    if not recognised:
        raise PyverbsError(f"softhca's hns modules do not recognise the layout of {kind.__name__} "
                           "in this pyverbs (they know rdma-core 44 and 65, on CPython)")


def members_of(instance: object, kind: type, base: type, members: type[Members]) -> Members:
    """A view of the members that `kind` adds to `base`. It does not keep `instance` alive."""
    if not isinstance(instance, kind):
        raise TypeError(f"expected a {kind.__name__}, got a {type(instance).__name__}")
    require(sys.implementation.name == "cpython" and kind.__base__ is base
            and kind.__basicsize__ >= base.__basicsize__ + sizeof(members), kind)
    return members.from_address(id(instance) + base.__basicsize__)


def context_members(context: Context) -> ContextMembers:
    members = members_of(context, Context, PyverbsCM, ContextMembers)
    require(members.name == id(context.name), Context)
    return members


def unopened_context_members(context: Context, device: int) -> ContextMembers:
    """For a context that has found `device`, and left it for a provider to open."""
    members = context_members(context)
    require((members.context, members.device) == (0, device), Context)
    return members


def uncreated_qp_members(qp: QP) -> QPMembers:
    members = members_of(qp, QP, PyverbsCM, QPMembers)
    require((members.qp, members.type, members.state) == (0, 0, 0)
            and members.pd == members.context == id(None), QP)
    return members


def init_attr_members(attr: QPInitAttrEx) -> InitAttrMembers:
    members = members_of(attr, QPInitAttrEx, PyverbsObject, InitAttrMembers)
    require(list(members.cap) == [getattr(attr.cap, name) for name in CAPS]
            and (members.qp_type, members.comp_mask) == (attr.qp_type, attr.comp_mask),
            QPInitAttrEx)
    return members

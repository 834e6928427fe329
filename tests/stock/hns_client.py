"""pyverbs.providers.hns in use. Runs under pyverbs_tap.py, as one more file of rdma-core's suite,
with an hns device as softhca0 and a roce device as softhca1."""

import errno
import unittest
from unittest import mock

from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.pd import PD
from pyverbs.providers.hns import _softhca_layout as layout
from pyverbs.providers.hns import hns_enums
from pyverbs.providers.hns.hnsdv import HnsContext, HnsDVContextAttr, HnsDVQPInitAttr, HnsQP
from pyverbs.pyverbs_error import PyverbsError, PyverbsRDMAError, PyverbsUserError
from pyverbs.qp import QPInitAttrEx
from tests.base import RCResources, RDMATestCase
from tests.utils import traffic

HNS, ROCE = "softhca0", "softhca1"
QPS, ROUNDS = 8, 100
# pyverbs has these in one module up to rdma-core 58, and in another since.
IBV_QPT_RC = 2
IBV_QP_INIT_ATTR_PD = 1


def dca_context(name=HNS):
    return HnsContext(HnsDVContextAttr(flags=hns_enums.HNSDV_CONTEXT_FLAGS_DCA), name=name)


def dca_mode():
    return HnsDVQPInitAttr(comp_mask=hns_enums.HNSDV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
                           create_flags=hns_enums.HNSDV_QP_CREATE_ENABLE_DCA_MODE)


def rc_attr(pd, cq, **more):
    return QPInitAttrEx(qp_type=IBV_QPT_RC, comp_mask=IBV_QP_INIT_ATTR_PD, pd=pd, scq=cq, rcq=cq,
                        **more)


def small_qp(context, dv_attr):
    return HnsQP(context, rc_attr(PD(context), CQ(context, 1)), dv_attr)


class DcaResources(RCResources):
    def create_context(self):
        self.ctx = dca_context(self.dev_name)

    def create_qps(self):
        attr = rc_attr(self.pd, self.cq, srq=self.srq, cap=self.create_qp_cap())
        self.qps = [HnsQP(self.ctx, attr, dca_mode()) for _ in range(self.qp_count)]
        self.qps_num = [qp.qp_num for qp in self.qps]
        self.psns = list(range(self.qp_count))


class Traffic(RDMATestCase):
    def test_rc_qps_on_an_srq(self):
        client = self.client = DcaResources(**self.dev_info, with_srq=True, qp_count=QPS)
        server = self.server = DcaResources(**self.dev_info, with_srq=True, qp_count=QPS)
        client.pre_run(server.psns, server.qps_num)
        server.pre_run(client.psns, client.qps_num)
        traffic(client, server, ROUNDS, self.gid_index, self.ib_port)

        for side in client, server:
            pool = side.ctx.query_dca_pool()
            self.assertEqual((pool.attaches, pool.detaches), (QPS * ROUNDS, QPS * ROUNDS))
            self.assertEqual((pool.used, pool.grows), (0, 1))


class Classes(unittest.TestCase):
    def assert_fails(self, error_code, function, *arguments):
        with self.assertRaises(PyverbsRDMAError) as caught:
            function(*arguments)
        self.assertEqual(caught.exception.error_code, error_code)

    def test_prime_qps_set_their_mask_bit(self):
        attr = HnsDVContextAttr(comp_mask=hns_enums.HNSDV_CONTEXT_MASK_DCA_MIN_SIZE, dca_qps=3)
        self.assertEqual((attr.comp_mask, attr.dca_prime_qps), (8 | 1, 3))
        self.assertEqual(HnsDVContextAttr(dca_qps=0).comp_mask, 0)

    def test_attributes_reach_the_pool(self):
        attr = HnsDVContextAttr()
        attr.flags = hns_enums.HNSDV_CONTEXT_FLAGS_DCA
        attr.comp_mask = (hns_enums.HNSDV_CONTEXT_MASK_DCA_UNIT_SIZE
                          | hns_enums.HNSDV_CONTEXT_MASK_DCA_MAX_SIZE
                          | hns_enums.HNSDV_CONTEXT_MASK_DCA_MIN_SIZE)
        sizes = attr.dca_unit_size, attr.dca_min_size, attr.dca_max_size = 1 << 20, 2 << 20, 3 << 20
        pool = HnsContext(attr, HNS).query_dca_pool()
        self.assertEqual((pool.unit_size, pool.min_size, pool.max_size), sizes)

    def test_another_vendor(self):
        self.assertRaises(PyverbsUserError, dca_context, ROCE)
        self.assert_fails(errno.EOPNOTSUPP, small_qp, Context(name=ROCE), dca_mode())

    def test_refusals(self):
        self.assertRaisesRegex(PyverbsRDMAError, "absent", dca_context, "absent")
        self.assert_fails(errno.EINVAL, small_qp, dca_context(), HnsDVQPInitAttr(comp_mask=4))
        self.assert_fails(errno.EOPNOTSUPP, HnsContext(HnsDVContextAttr(), HNS).query_dca_pool)

    def test_wrong_types(self):
        context = dca_context()
        pd = PD(context)
        attr = rc_attr(pd, CQ(context, 1))
        self.assertRaises(TypeError, HnsContext, None, HNS)
        self.assertRaises(TypeError, HnsQP, pd, attr, dca_mode())
        self.assertRaises(TypeError, HnsQP, context, attr, HnsDVContextAttr())

    def test_closing_a_context_closes_its_qps(self):
        context = dca_context()
        qp = small_qp(context, dca_mode())
        self.assertEqual(qp.qp_type, IBV_QPT_RC)
        context.close()
        self.assertRaises(PyverbsUserError, context.query_dca_pool)

    def test_unrecognised_layout(self):
        """Each class in turn seems to have gained a first member."""
        for name in "ContextMembers", "QPMembers", "InitAttrMembers":
            fields = [("added", layout.Address), *getattr(layout, name)._fields_]
            shifted = type(name, (layout.Structure,), {"_fields_": fields})
            with self.subTest(name), mock.patch.object(layout, name, shifted):
                with self.assertRaisesRegex(PyverbsError, "do not recognise the layout"):
                    small_qp(dca_context(), dca_mode())

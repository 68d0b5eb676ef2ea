import itertools
import warnings

import pytest
import torch
from torchvision import tv_tensors

import foveal.torch
from support.plugin import (
    assert_same,
    assert_unchanged,
    both_ways,
    gradients,
    outcome,
    reasons,
    served,
)

CLONE = "aten::clone"
FORMATS = None, torch.preserve_format, torch.contiguous_format, torch.channels_last


def views(dtype):
    base = torch.randint(100, (2, 3, 10, 12)).to(dtype)
    return [
        base,
        base.permute(0, 2, 3, 1),
        base.permute(3, 1, 0, 2)[::2, :, :, 1:],
        base[:, :1].expand(2, 5, 10, 12),
        base[:1, :, :1].transpose(0, 2),
        base[0, 0].unfold(1, 4, 2)[None],
        base[:, :0],
    ]


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.bfloat16, torch.float32, torch.int64, torch.cdouble]
)
def test_values_and_strides_in_each_memory_format(dtype):
    for view, memory_format in itertools.product(views(dtype), FORMATS):
        assert_unchanged(lambda x=view, f=memory_format: x.clone(memory_format=f))
        assert served(CLONE) == 1


def test_contiguous_reshape_and_flatten_are_served_by_default():
    image = torch.randint(256, (200, 300, 3), dtype=torch.uint8).permute(2, 0, 1)
    assert_unchanged(
        lambda: (image.contiguous(), image.reshape(-1), image.flatten()), thresholds=True
    )
    assert served(CLONE) == 3


@pytest.mark.parametrize(
    ("make", "memory_format", "is_ours"),
    [
        (lambda x: x, None, False),
        (lambda x: x.mT, None, False),
        (lambda x: x[..., ::2], None, True),
        (lambda x: x.mT, torch.contiguous_format, True),
        (lambda x: x[..., :4], torch.contiguous_format, True),
        (lambda x: x[..., 1:], torch.contiguous_format, False),
        (lambda x: x[..., :1].expand_as(x), torch.contiguous_format, False),
        (lambda x: x.view(64, -1, 1, 4)[:, 1:], torch.contiguous_format, False),
        (lambda x: x, torch.channels_last, True),
        (lambda x: x.permute(0, 3, 1, 2), torch.channels_last, False),
        (lambda x: x.expand(32, -1, -1, -1), torch.contiguous_format, True),
    ],
)
def test_only_the_copies_on_which_foveal_gains_are_served(make, memory_format, is_ours):
    view = make(torch.rand(1, 64, 128, 32))
    assert_unchanged(lambda: view.clone(memory_format=memory_format), thresholds=True)
    assert (served(CLONE), len(reasons(CLONE))) == (is_ours, not is_ours)


def test_a_copy_is_an_ordinary_tensor():
    with foveal.torch.enabled(thresholds=False):
        copy = torch.rand(5, 6).T.contiguous()
        wrapped = tv_tensors.Image(torch.rand(3, 5, 6)).clone()
    assert (copy._version, copy._is_view()) == (0, False)
    assert copy.resize_(100).shape == (100,)
    assert type(wrapped) is tv_tensors.Image
    assert served(CLONE) == 2


def test_gradients():
    x = torch.rand(4, 5, 6)
    assert_unchanged(lambda: gradients(lambda x: x.permute(2, 0, 1).reshape(3, -1).square(), x))
    assert served(CLONE) >= 1


def test_lazy_views_go_to_the_original():
    numbers = torch.randn(4, 5, dtype=torch.cfloat)
    for view in (numbers.conj(), numbers.conj().imag, torch._efficientzerotensor(3, 4)[1:]):
        assert_unchanged(view.clone)
        assert list(reasons(CLONE)) == ["conjugate, negative or zero view"]


def test_other_kinds_of_tensor():
    dense = torch.rand(4, 5)
    assert_unchanged(lambda: dense.to(torch.float8_e4m3fn).T.contiguous().view(torch.uint8))
    assert_unchanged(lambda: dense.byte().view(torch.bits8).T.clone().view(torch.bits8).stride())
    assert_unchanged(lambda: dense.to_sparse().clone().to_dense())
    assert_unchanged(lambda: torch.ones([1] * 17 + [2]).clone())
    assert_unchanged(lambda: dense.clone(memory_format=torch.channels_last), raises=True)


@pytest.mark.parametrize("number", [True, 3, 0.1, 2j])
def test_a_number_that_torch_has_wrapped(number):
    assert_unchanged(lambda: torch.ops.aten.conj_physical(torch.add(number, number)))
    assert_unchanged(lambda: torch.ops.prims.clone(torch.ops.aten.add(number, number)))


@pytest.mark.parametrize(
    "copy",
    [
        lambda x: x.reshape(shape=(-1,)),
        lambda x: x.reshape_as(torch.empty(120)),
        lambda x: x.ravel(),
        lambda x: x.mT.contiguous(memory_format=torch.channels_last),
        lambda x: torch.reshape(x, (6, 20)),
        torch.flatten,
        torch.ravel,
        torch.clone,
        torch.Tensor.contiguous,
        torch.nn.Flatten(),
    ],
)
def test_each_way_to_ask_for_a_copy(copy):
    x = torch.rand(2, 3, 4, 5, requires_grad=True).mT
    theirs, ours = both_ways(lambda: copy(x))
    assert_same(ours, theirs)
    assert (served(CLONE), ours.grad_fn.name()) == (1, theirs.grad_fn.name())


def test_what_needs_no_copy_stays_a_view():
    x = torch.rand(4, 5, 6)
    with foveal.torch.enabled(thresholds=False):
        assert x.contiguous() is x
        assert x[:, :, ::2].reshape(2, 2, 5, 3)._base is x
    assert served(CLONE) == 0


def test_the_methods_stay_themselves_and_an_error_leaves_nothing_behind():
    def state():
        return torch.Tensor.reshape, torch.flatten, repr(torch._C._dispatch_tls_local_include_set())

    x, before = torch.rand(4, 5).T, state()
    assert_unchanged(lambda: x.reshape(7), raises=True)
    assert_unchanged(lambda: x.contiguous(memory_format="last"), raises=True, thresholds=True)
    assert_unchanged(lambda: torch.clone(3), raises=True)
    with foveal.torch.enabled(thresholds=False):
        assert isinstance(outcome(lambda: x.reshape(7)), RuntimeError)
        assert state() == before


def test_a_kernel_that_the_program_registers_later_wins():
    with foveal.torch.enabled(thresholds=False), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with torch.library._scoped_library("aten", "IMPL") as library:
            library.impl("clone", lambda x, memory_format=None: torch.zeros(x.shape), "CPU")
            copy = torch.ones(3, 4).T.contiguous()
    assert (copy.sum(), list(reasons(CLONE))) == (0, ["the program has its own kernel"])

import copy
import gc
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from support.device import DEVICE, assert_same_as_on_cpu


def numbers(*shape):
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float32).view(shape)


def test_moving_copies():
    host = numbers(3)
    x = host.to("foveal")
    assert (x.device, x.is_foveal, torch.accelerator.current_accelerator().type) == (
        DEVICE,
        True,
        "foveal",
    )
    x += 1
    x.to("cpu", non_blocking=True).zero_()
    assert (host.tolist(), x.tolist()) == ([0, 1, 2], [1, 2, 3])


def test_writes_through_views():
    def write(x):
        x[1].add_(10)
        x[:, 1] = -1
        x.t()[2].mul_(2)
        x.view(-1)[::5].copy_(x[0, :3].clone())
        x[x > 30] = 7
        x[[0, 2], torch.tensor([0, 3])] += 100
        x.diagonal().fill_(5)
        x.unfold(1, 2, 2)[..., 0].neg_()
        torch.add(x[0], 1, out=x[2])
        return x

    assert_same_as_on_cpu(write, numbers(3, 4))


def test_resizing_reaches_every_view():
    x = numbers(2).to(DEVICE)
    view = x[1:]
    x.resize_(100_000)[1] = 9
    assert (x[0].item(), view.item()) == (0, 9)
    out = x.new_empty(0, dtype=torch.long)
    assert torch.nonzero(x[:2], out=out) is out
    assert out.tolist() == [[1]]


def test_storages():
    x = numbers(4).to(DEVICE)
    x.untyped_storage().resize_(1 << 20)
    assert (x + 1).tolist() == [1, 2, 3, 4]
    assert x.new_empty(0).set_(x.untyped_storage(), 1, (2,)).tolist() == [1, 2]
    part = x.new_empty(0).set_(x.untyped_storage()[4:12])
    lazy = x._lazy_clone().add_(5)
    assert (x.tolist(), lazy.tolist()) == ([0, 1, 2, 3], [5, 6, 7, 8])
    assert x.set_().shape == (0,)
    del x
    gc.collect()
    assert (part * 2).tolist() == [2, 4]


def through_a_file(tree, **options):
    file = io.BytesIO()
    torch.save(tree, file)
    file.seek(0)
    return torch.load(file, **options)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, through_a_file])
def test_duplicates_keep_their_sharing(duplicate):
    x = numbers(2, 3).to(DEVICE)
    whole, column = duplicate([x, x[:, 1]])
    column.zero_()
    assert (whole.device, whole.tolist()) == (DEVICE, [[0, 0, 2], [3, 0, 5]])
    assert x[1, 1] == 4


def test_loading_onto_another_device():
    assert through_a_file(numbers(2).to(DEVICE), map_location="cpu").is_cpu
    assert through_a_file(numbers(2), map_location="foveal").device == DEVICE
    assert pickle.loads(pickle.dumps(numbers(2).to(DEVICE))).tolist() == [0, 1]


def test_printing():
    assert repr(numbers(2).to(DEVICE)) == "tensor([0., 1.], device='foveal:0')"
    assert "..." in str(numbers(100, 100).to(DEVICE))
    assert f"{numbers(2).to(DEVICE)[1]:.1f}" == "1.0"


@pytest.mark.parametrize(
    "mix",
    [
        lambda x, host: x + host,
        lambda x, host: host * x,
        lambda x, host: torch.cat([x, host]),
        lambda x, host: x @ host,
        lambda x, host: torch.neg(x, out=host),
        lambda x, host: host[0, 0].add_(x[0, 0]),
        lambda x, host: host[x[0].long()],
        lambda x, host: torch.conv2d(x[None, None], host[None, None]),
        lambda x, host: torch.grid_sampler_2d(x[None, None], host[None, None], 0, 0, False),
    ],
)
def test_mixing_devices(mix):
    with pytest.raises(RuntimeError, match="same device"):
        mix(numbers(2, 2).to(DEVICE), numbers(2, 2))


def test_scalars_and_indices_may_be_on_the_cpu():
    assert_same_as_on_cpu(
        lambda x: (x * torch.tensor(2.5))[torch.tensor([1])] + 1, numbers(3).half()
    )


def test_fallbacks_are_listed_and_copy_nothing():
    x = numbers(4).to(DEVICE)
    address = x.data_ptr()
    with torch.profiler.profile() as profile:
        x[1:].sin_().sin_().view(3, 1).cumsum(0)
    assert x.data_ptr() == address
    assert torch.foveal.fallbacks(reset=True) == {"aten::sin_": 2, "aten::cumsum": 1}
    assert torch.foveal.fallbacks() == {}
    assert not {"aten::_to_copy", "aten::_to_cpu"} & {event.name for event in profile.events()}


def test_random_numbers_are_the_cpus():
    assert_same_as_on_cpu(lambda x: torch.randn(5, device=x.device) + x.uniform_(), numbers(5))
    drawn = [
        torch.rand(3, device=d, generator=torch.Generator(d).manual_seed(1))
        for d in ("cpu", DEVICE)
    ]
    assert drawn[0].tolist() == drawn[1].tolist()


def test_lazy_conjugates_and_zeros():
    def function(z):
        target = torch.zeros_like(z)
        target.conj().copy_(z)
        return z.conj() @ z, z.conj().imag.clone(), target, z.real.sgn()

    assert_same_as_on_cpu(function, torch.randn(3, 3, dtype=torch.cfloat, requires_grad=True))


def test_modes():
    with torch.device(DEVICE), torch.inference_mode(), torch.autocast("foveal"):
        x = torch.ones(2, 3).t().contiguous() @ torch.eye(2)
    assert (x.device, x.dtype, x.sum().item()) == (DEVICE, torch.float32, 6)
    assert_same_as_on_cpu(torch.vmap(lambda row: row[::2].clone().exp()), numbers(2, 4))


def test_backward_on_other_threads():
    def gradient(scale):
        x = torch.ones(4, 4, device=DEVICE, requires_grad=True)
        (x.t().contiguous() * scale).sum().backward()
        return x.grad.sum().item()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(gradient, range(30))) == [16 * scale for scale in range(30)]


def test_what_torch_asks_of_an_accelerator():
    (batch,) = next(iter(torch.utils.data.DataLoader([(numbers(2),)], pin_memory=True)))
    assert batch.to(DEVICE, non_blocking=True).tolist() == [[0, 1]]
    event = torch.foveal.current_stream().record_event()
    batch.to(DEVICE).record_stream(torch.foveal.current_stream())
    torch.foveal.synchronize()
    torch.accelerator.empty_cache()
    assert event.query()


@pytest.mark.parametrize(
    ("attempt", "error"),
    [
        (lambda x: x.to("foveal:1"), RuntimeError),
        (lambda x: x.to_sparse(), NotImplementedError),
        (lambda x: torch.quantize_per_tensor(x, 1, 0, torch.quint8), NotImplementedError),
        (lambda x: torch.eye(2).to_sparse().to(DEVICE), NotImplementedError),
        (lambda x: x.to_mkldnn(), RuntimeError),
        (lambda x: x.numpy(), TypeError),
        (lambda x: x.new_empty(2**60), RuntimeError),
        (lambda x: x.new_empty(-1), RuntimeError),
        (lambda x: x[torch.tensor([9])], IndexError),
        (lambda x: x[1:].add_(x[:-1]), RuntimeError),
        (lambda x: x[1:].copy_(x[:-1]), RuntimeError),
        (lambda x: x.as_strided([9], [1]), RuntimeError),
        (lambda x: (x.untyped_storage().resize_(0), x + 1), RuntimeError),
        (lambda x: x.copy_(torch.empty(3, device="meta")), NotImplementedError),
    ],
)
@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_what_is_unsupported_raises(attempt, error):
    with pytest.raises(error):
        attempt(numbers(3).to(DEVICE))

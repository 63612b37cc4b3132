from copy import deepcopy

import pytest
import torch

from wideberth.workshop.models.depthwise import use_fast_gradients


@pytest.mark.parametrize(("side", "stride", "size"), [(3, 1, (7, 9)), (5, 1, (4, 4)), (5, 2, (14, 7)), (3, 2, (7, 8))])
def test_fast_gradients_equal_torchs_own(side, stride, size):
    torch.manual_seed(0)
    plain = torch.nn.Conv2d(8, 8, side, stride, side // 2, groups=8, bias=False)
    fast, maps = deepcopy(plain), torch.randn(3, 8, *size, requires_grad=True)
    use_fast_gradients(fast)
    assert type(fast) is not type(plain)
    ours, theirs = (torch.autograd.grad(it(maps).sin().sum(), [maps, it.weight]) for it in (fast, plain))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)

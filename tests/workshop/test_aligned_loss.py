import torch

from wideberth.workshop.models.aligned_loss import task_aligned_loss

RIDER, MOTORCYCLE = (8, 4, 28, 48), (8, 4, 28, 56)


def best_scores(targets):
    """For each class, the highest score that the loss asks of any cell, when every cell boxes the rider."""
    centres = torch.cartesian_prod(torch.arange(4.0, 64, 8), torch.arange(4.0, 64, 8))
    boxes = torch.tensor([RIDER] * len(centres), dtype=torch.float32)[None]
    logits = torch.zeros(1, len(centres), 2, requires_grad=True)
    task_aligned_loss(centres, boxes, logits, torch.tensor([targets], dtype=torch.float32))["score"].backward()
    # The gradient is the score less the wanted one, times a factor that a cell which wants nothing gives away.
    return (0.5 - 0.5 * logits.grad[0] / logits.grad.max()).amax(0).tolist()


def test_a_rider_and_their_motorcycle_are_both_asked_for_in_the_cells_that_they_share():
    person, vehicle = best_scores([(*RIDER, 0), (*MOTORCYCLE, 1)])
    assert person > 0.99 and 0.8 < vehicle < 0.9

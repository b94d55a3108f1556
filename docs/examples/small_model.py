"""A small convolutional network, as it would be written for a GPU:

warpsim run --gpu b200 --profile-from-start off -- python small_model.py
"""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(16 * 13 * 13, 10), nn.Softmax(1)
)
images = torch.randn(16, 1, 28, 28)
expected = model(images)

model, images = model.cuda(), images.cuda()
with torch.no_grad(), torch.cuda.profiler.profile(), torch.autograd.profiler.emit_nvtx():
    found = model(images)
print(f"largest difference from the CPU: {(found.cpu() - expected).abs().max():.1e}")

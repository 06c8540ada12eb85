"""The published captioner's backbone: a ResNet through its second stage, whose channels are the tokens."""

import torch
from torch import Tensor, nn
from torchvision.models import resnet50


class ResNetChannels(nn.Module):
    def __init__(self, published: dict[str, Tensor]) -> None:
        super().__init__()
        net = resnet50()
        net.load_state_dict(published)
        self.stages = nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool, net.layer1, net.layer2)
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]) * 255)
        self.std = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]) * 255)

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 224, 224, 3) uint8 -> (B, 1 + 512, 784): the mean channel, then each channel."""
        channels = self.stages(((pixels - self.mean) / self.std).permute(0, 3, 1, 2)).flatten(2)
        return torch.cat([channels.mean(1, keepdim=True), channels], dim=1)

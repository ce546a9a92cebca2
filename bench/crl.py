"""ST-Graph CRL's model and loss in PyTorch."""

from typing import Any

import shift_gcn
import torch
from graph_encoders import build_graph_layers, build_ten_blocks
from torch import Tensor, nn
from torch.nn import functional as F

TEMPORAL_PART_COUNT = 5


def compute_nt_xent_loss(embeddings: Tensor, temperature: float) -> Tensor:
    """Returns the NT-Xent loss of n `embeddings`; rows i and i + n / 2 are a positive pair."""
    normalized = F.normalize(embeddings, dim=1)
    rows = torch.arange(len(normalized), device=normalized.device)
    logits = (normalized @ normalized.T / temperature).masked_fill(
        rows[:, None] == rows, -torch.inf
    )
    return F.cross_entropy(logits, rows.roll(len(normalized) // 2))


class Encoder(nn.Module):
    def __init__(self, case: dict[str, Any]) -> None:
        super().__init__()
        optimization_flags, joints, width = case["tuning"], case["joints"], case["width"]
        use_channels_last = "channels_last" in optimization_flags
        self.memory_format = torch.channels_last if use_channels_last else torch.contiguous_format
        self.input_norm = nn.BatchNorm1d(case["persons"] * joints * 3)
        if case["encoder"] == "shift_gcn":
            layers = build_ten_blocks(
                width,
                lambda in_channels, out_channels, stride: shift_gcn.Block(
                    joints, in_channels, out_channels, stride, optimization_flags
                ),
            )
        else:
            layers = build_graph_layers(
                case["encoder"], joints, width, "products" in optimization_flags
            )
        self.layers = nn.Sequential(*layers)
        if use_channels_last and case["encoder"] != "shift_gcn":
            for layer in self.modules():
                if isinstance(layer, nn.Conv2d):
                    layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)

    def forward(self, clips: Tensor) -> Tensor:
        """Maps [N, persons, frames, joints, 3] to [N * persons, channels, frames, joints]."""
        clip_count, persons, frames, joints, _ = clips.shape
        x = self.input_norm(clips.transpose(1, 2).reshape(clip_count * frames, -1))
        x = x.view(clip_count, frames, persons, joints, 3).permute(0, 2, 4, 1, 3).flatten(0, 1)
        return self.layers(x.contiguous(memory_format=self.memory_format))


class Crl(nn.Module):
    def __init__(self, case: dict[str, Any], temperature: float = 0.07) -> None:
        super().__init__()
        self.temperature = temperature
        optimization_flags = case["tuning"]
        self.bf16 = case["precision"] == "bf16"
        encoder = Encoder(case)
        if "compile" in optimization_flags:
            encoder.compile()
        self.encoder = encoder
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(4 * case["width"], 256), nn.ReLU(), nn.Linear(256, 512))
            for _ in range(2)
        )
        self.log_variance = nn.Parameter(torch.zeros(2))

    def encode(self, clips: Tensor) -> Tensor:
        """Returns features [clips, channels, frames], averaged over joints and persons."""
        with torch.autocast(clips.device.type, torch.bfloat16, enabled=self.bf16):
            person_features = self.encoder(clips).mean(3, dtype=torch.float32)
        return person_features.unflatten(0, (len(clips), -1)).mean(1)

    def forward(self, clips: Tensor) -> Tensor:
        features = self.encode(clips)
        parts = F.adaptive_avg_pool1d(features, TEMPORAL_PART_COUNT).transpose(1, 2).flatten(0, 1)
        embeddings = self.heads[0](features.mean(2)), self.heads[1](parts)
        losses = torch.stack([compute_nt_xent_loss(rows, self.temperature) for rows in embeddings])
        log_variance = 3 * torch.tanh(self.log_variance / 3)
        return (losses * torch.exp(-log_variance) + log_variance).sum()


def create_sgd(parameters: list[Tensor]) -> torch.optim.SGD:
    return torch.optim.SGD(
        parameters, 0.1, momentum=0.9, nesterov=True, weight_decay=1e-4, fused=True
    )

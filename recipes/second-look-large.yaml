# The second look's large network.
extends: second-look.yaml
name: second-look-large
options: {large: true}
crops: 22000
batch: 60
steps: 374
warmup_steps: 20
decay_share: 0.7
backbone_rate_share: 0.08
weight_decay: 0.01
ema_steps: 60

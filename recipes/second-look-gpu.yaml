# The small network for a GPU, which mines new crops at every step. It has not been run.
extends: second-look.yaml
batch: 512
steps: 15000
warmup_steps: 150
backbone_rate_share: 0.6
ema_steps: 500
cache_gb: 55

# The small network for a GPU, which mines new crops at every step. It has not been run.
extends: second-look.yaml
batch: 384
steps: 12000
warmup_steps: 150
learning_rate: 0.0025
backbone_rate_share: 0.5
cache_gb: 30

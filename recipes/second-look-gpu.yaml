# The second look for a GPU: every block learns. It has not been run to its end.
extends: second-look.yaml
options: {}
teacher: ../src/wideberth/bundled/person.safetensors
batch: 128
steps: 5000
warmup_steps: 150
learning_rate: 0.001
backbone_rate_share: 0.06
ema_steps: 300
cache_gb: 30

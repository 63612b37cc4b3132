# The same model for a GPU: every weight learns, from 45 times as many samples. It has not been run to its end.
extends: person.yaml
freeze: []
# Small vehicles are what the bundled weights miss most.
augment:
  heights_px: [16, 200]
  max_enlargement: 1.8
  upright_weight: 2
  class_weights: {vehicle: 0.8}
  background_share: 0.2
  occlusion_share: 0.12
batch: 256
steps: 18000
learning_rate: 0.003
backbone_rate_share: 0.8
decay_share: 0.7
ema_steps: 500
cache_gb: 30

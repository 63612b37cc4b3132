# The bundled small network's last part of training, on a CPU: its deep layers learn from all of COCO, and from riders.
extends: second-look-gpu.yaml
start_from: ../weights/second-look.safetensors
freeze: [backbone.0, backbone.1, backbone.2.0, backbone.2.1, backbone.2.2]
augment:
  heights_px: [26, 150]
  context: 1.8
  max_enlargement: 1.3
  upright_weight: 2
  class_weights: {vehicle: 0.6, thing: 1.5, lying: 0.9, rider: 1.5, worker: 0.8, driver: 3, unsure: 0.01}
  background_share: 0.3
  occlusion_share: 0.05
crops: 45000
cache_gb: 3
batch: 96
steps: 1000
warmup_steps: 40
learning_rate: 0.0007
backbone_rate_share: 0.5
ema_steps: 200

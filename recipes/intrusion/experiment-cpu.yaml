# The same experiment for 80 minutes of one core: small crops in place of whole pictures.
name: intrusion-cpu
pretrain:
  extends: yolov5s-person.yaml
  augment: {heights_px: [16, 200], upright_weight: 2, degrade: false}
  size_px: 224
  batch: 10
  steps: 900
  warmup_steps: 30
  decay_share: 0.3
  learning_rate: 0.005
model:
  <<: &budget
    augment: {heights_px: [8, 200], degrade: false, background_share: 0.1}
    size_px: 224
    batch: 10
    steps: 600
    warmup_steps: 20
    ema_steps: 50
    learning_rate: 0.003
  extends: yolov5s.yaml
  compress: {share: 0.6, multiple: 16, sparse_steps: 450, tune_steps: 1600, distil: true}
baselines:
  - {<<: *budget, extends: ssd.yaml}
  - {<<: *budget, extends: fast-rcnn.yaml, options: {hidden: 256, quick_training: true}}

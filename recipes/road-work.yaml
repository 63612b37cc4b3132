# The bundled `road-work` model. docs/models.md says where the pictures under data/ come from.
name: road-work
classes: [pedestrian, worker, roadblock]
when_unsure: pedestrian
start_from: ../weights/person-dense.safetensors
train:
  - labels: ../../shared/data/images/road-work/train.json
    credit: Construction Site Safety v30 on Roboflow, CC BY 4.0; classes derived by rule
    weight: 18
  - labels: ../data/construction-safety
    credit: Roboflow 100's construction-safety, declared CC BY 4.0; classes derived by rule
    weight: 6
  - labels: ../data/YOLOv8-to-Detect-Traffic-Cones/traffic-cones-1/train
    credit: traffic cones v1, fatimas-workspace on Roboflow; declared CC BY 4.0
    rename: {Cone: roadblock, cone: roadblock, road-cone: roadblock}
    widen: 1.15
    weight: 1.2
  # Everyday people, so that it goes on finding them, and learns how many kinds of clothes are no vest.
  - labels: ../../shared/data/images/coco-person/train.json
    credit: COCO 2017 (Lin et al.), labelled by its crowd workers; boxes CC BY 4.0, pictures under Flickr's terms
    rename: {person: pedestrian}
    weight: 2.5
  - labels: ../../shared/data/images/more/human-dataset.json
    pictures: ../data/human-dataset
    credit: brianhuster/human-dataset, merged on Roboflow from Open Images, COCO and street sets; declared CC BY 4.0
    rename: {person: pedestrian}
    widen: 1.2
    weight: 0.6
val:
  labels: ../../shared/data/images/road-work/val.json
test:
  labels: ../../shared/data/images/road-work/test.json
augment:
  heights_px: [10, 200]
  max_enlargement: 2
  upright_weight: 1.3
  class_weights: {roadblock: 3.5, worker: 1.2}
  background_share: 0.12
freeze: [backbone.0]
picture_side_px: 896
level_step: 1.41
batch: 16
steps: 9500
learning_rate: 0.0014
decay_share: 0.7
ema_steps: 200
cache_gb: 6

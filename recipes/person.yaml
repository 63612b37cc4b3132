# The bundled `person` model: person-dense, pruned by a fifth and trained on. docs/models.md has the commands.
extends: person-dense.yaml
name: person
start_from: ../runs/person-dense/pruned.safetensors
train:
  - labels: ../../shared/data/images/coco-person/train.json
    credit: COCO 2017 (Lin et al.), labelled by its crowd workers; boxes CC BY 4.0, pictures under Flickr's terms
    weight: 1.8
  - labels: ../../shared/data/images/more/human-dataset.json
    pictures: ../data/human-dataset
    credit: brianhuster/human-dataset, merged on Roboflow from Open Images, COCO and street sets; declared CC BY 4.0
    widen: 1.2
  - labels: ../../shared/data/images/more/voc2007.json
    pictures: ../data/voc
    credit: PASCAL VOC 2007 (Everingham et al.); pictures under Flickr's terms
  - labels: ../../shared/data/images/more/highway.json
    pictures: ../data/Level2-FSD/yolov9_custom_object_detection/Highway-Object-Detection-40
    credit: Highway Object Detection, Universitas Tidar on Roboflow; declared CC BY 4.0
    widen: 1.3
  - labels: ../../shared/data/images/road-work/train.json
    credit: Construction Site Safety v30 on Roboflow, CC BY 4.0
    rename: {pedestrian: person, worker: person}
  - labels: ../data/construction-safety
    credit: Roboflow 100's construction-safety, declared CC BY 4.0
    rename: {pedestrian: person, worker: person}
augment:
  heights_px: [26, 200]
  max_enlargement: 1.8
  upright_weight: 2.5
  occlusion_share: 0.15
freeze: [backbone.0]
picture_side_px: 1024
level_step: 1.41
batch: 16
steps: 23500
learning_rate: 0.0014
backbone_rate_share: 0.7
decay_share: 0.7
ema_steps: 500
seed: 1
cache_gb: 10

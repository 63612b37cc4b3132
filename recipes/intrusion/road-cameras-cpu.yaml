# The intrusion paper's chain for people and vehicles on road cameras, in about 20 minutes of one core.
# ../pictures/gather.py, label_quickly.py and stage.py write the training pictures, and road_cameras.py the others.
name: road-cameras
architecture: yolov5
classes: [person, vehicle]
teacher: person
train:
  - {labels: ../../data/bundled/junctions.json, credit: agungs-workspace on Roboflow; declared CC BY 4.0, weight: 0.6}
  - {labels: ../../data/bundled/high-cameras.json, credit: traffic-qzz9e on Roboflow; declared CC BY 4.0}
  - {labels: ../../data/bundled/roads.json, credit: projects-e62ux on Roboflow; declared CC BY 4.0}
  - {labels: ../../data/bundled/bridge.json, credit: lab1-fzwg3 on Roboflow; declared CC BY 4.0, weight: 0.6}
  - {labels: ../../data/bundled/motorways.json, credit: farzad on Roboflow; declared CC BY 4.0, weight: 3}
  - {labels: ../../data/bundled/inria.json, credit: INRIA Person (Dalal and Triggs), weight: 1.5}
  - labels: ../../data/bundled/voc.json
    credit: PASCAL VOC 2007 (Everingham et al.); pictures under Flickr's terms
    weight: 0.4
  - labels: ../../data/bundled/crowded.json
    credit: Staged from COCO 2017 (Lin et al.), exported by shreks-swamp on Roboflow; CC BY 4.0
    weight: 0.4
val: {labels: ../../data/road-cameras/val.json}
test: {labels: ../../data/road-cameras/test.json}
augment: {heights_px: [14, 128], upright_weight: 1.5, degrade: false, background_share: 0.15}
size_px: 160
picture_side_px: 640
batch: 16
steps: 700
warmup_steps: 30
ema_steps: 60
learning_rate: 0.004
backbone_rate_share: 1
cache_gb: 1.5
compress: {share: 0.55, multiple: 16, sparse_steps: 150, tune_steps: 700}

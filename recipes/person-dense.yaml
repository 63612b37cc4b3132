# The bundled `person` model before pruning. docs/models.md says where the pictures under data/ come from.
name: person-dense
classes: [person]
train:
  - labels: ../../shared/data/images/coco-person/train.json
    credit: COCO 2017 (Lin et al.), labelled by its crowd workers; boxes CC BY 4.0, pictures under Flickr's terms
    weight: 1.5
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
val:
  labels: ../../shared/data/images/coco-person/val.json
augment:
  upright_weight: 5
  occlusion_share: 0.2
# The two finest stages cost the most and need the least change.
freeze: [backbone.0, backbone.1]
steps: 7500
decay_share: 0.45
cache_gb: 9

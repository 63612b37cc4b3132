extends: second-look.yaml
name: second-look-small
options: {backbone: mobilenetv4_conv_small.e2400_r224_in1k}
learning_rate: 0.002
backbone_rate_share: 0.5
weight_decay: 0.03
seed: 3

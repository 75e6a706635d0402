description: >
  Christodoulou (2023): the 4, 9 and 7 members of Table 1, with the hyperparameters of Table 4.
defaults:
  normaliser: paper
  learning_rate: 2e-5
  weight_decay: 0.01
  dropout: 0.3
  seed: 42
  calibrate: false
  # Tasks B and C. Task A's members state their own.
  loss: focal
  class_weights: true
  num_train_epochs: 10
  window: 100
  per_device_train_batch_size: 32
  patience: 5
members:
  - task: a
    backbone: albert/albert-xxlarge-v2
    grid: {head: [last_hidden, concat_last_4, bi_lstm, weighted_layers]}
    loss: bce
    class_weights: false
    extra: [sayings]
    num_train_epochs: 4
    window: 190
    per_device_train_batch_size: 16
    patience: 3

  - {task: b, backbone: albert/albert-xxlarge-v2, head: last_hidden}
  - {task: b, backbone: albert/albert-xxlarge-v1, grid: {head: [last_hidden, bi_lstm]}}
  - {task: b, backbone: google-bert/bert-large-uncased, grid: {head: [last_hidden, bi_lstm, weighted_layers]}}
  - {task: b, backbone: FacebookAI/roberta-large, grid: {head: [last_hidden, weighted_layers]}}
  # The sampler balances the classes already, so weights would correct the imbalance twice.
  - &sampled {task: b, backbone: FacebookAI/roberta-large, head: weighted_layers,
              sampler: inverse_frequency, class_weights: false}

  - {<<: *sampled, task: c, backbone: albert/albert-xxlarge-v2, head: weighted_layers}
  - {<<: *sampled, task: c, backbone: albert/albert-xxlarge-v1, head: last_hidden}
  - {<<: *sampled, task: c, backbone: google-bert/bert-large-uncased,
     grid: {head: [last_hidden, bi_lstm, weighted_layers]}}
  - {<<: *sampled, task: c, backbone: FacebookAI/roberta-large, grid: {head: [last_hidden, bi_lstm]}}
vote:
  voting: majority
  # Table 1 lists the members that were kept. To select among others by the paper's rule, add:
  #   min_macro_f1: {a: 0.8, b: 0.6, c: 0.4}
  #   min_mcc: {a: 0.6, b: 0.4, c: 0.4}

description: The RoBERTa-large last-hidden row for task C in Table 1 of Christodoulou (2023).
defaults:
  backbone: FacebookAI/roberta-large
  task: c
  normaliser: paper
  learning_rate: 2e-5
  weight_decay: 0.01
  dropout: 0.3
  loss: focal
  sampler: inverse_frequency
  num_train_epochs: 10
  window: 100
  patience: 5
  calibrate: false

description: One low-rank RoBERTa-large, the teacher of the built-in model's second pass.
defaults:
  backbone: FacebookAI/roberta-large
  head: concat_last_4
  seed: 2
  extra: [harmless, plain, vectors, contrasts]
  rank: 16
  learning_rate: 4e-5
  layer_decay: 0.97
  head_learning_rate: 3e-4
  warmup_steps: 0.08
  weight_decay: 0.01
  adam_beta2: 0.98
  num_train_epochs: 2.5
  negatives: 0.6
  attention_dropout: 0
  freeze_layers: 3
vote:
  voting: weighted
